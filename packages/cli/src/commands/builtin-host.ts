import { findLocations } from "@pi-market/core/config/locations";
import { readSettings } from "@pi-market/core/config/settings";
import type { Builtin, BuiltinCommandHost } from "@pi-market/core/extensions/types/builtin";
import { declaredItem } from "@pi-market/core/trust/declared-items";
import { requireConsent } from "@pi-market/registry/operations/context";
import { builtinHost } from "../host/builtins/host.ts";
import { isOn, ownerOf } from "../host/builtins/switches.ts";
import { askConsent } from "../host/consent/ask.ts";
import { fetchContext } from "../host/consent/fetch-context.ts";
import { watchDenials } from "../host/denials/watch-denials.ts";
import { reportOverruled } from "../host/packages/overruled.ts";
import { chosenScope } from "../host/packages/scope.ts";
import { openWorkspace } from "../host/trust/gate.ts";
import { printJson } from "../io/print-json.ts";
import { progress } from "../io/progress.ts";
import { report } from "../io/report.ts";
import { printWrapped } from "../io/wrap.ts";

export function commandHost(builtin: Builtin): BuiltinCommandHost {
  const locations = findLocations();
  const owner = ownerOf(builtin);
  return {
    ...builtinHost(builtin, locations),
    report,
    progress,
    print: (...lines) => void process.stdout.write(`${lines.join("\n")}\n`),
    printWrapped,
    printJson,
    async createSandbox(options) {
      const { createProgramSandbox } = await import("../host/denials/program-sandbox.ts");
      const { settings } = await readSettings(locations.agentDir);
      const nobody = () => undefined;
      return createProgramSandbox(options, { locations, settings }, watchDenials(report, nobody));
    },
    async scopeFor(options) {
      const scope = chosenScope(locations, options);
      // Settings that do not parse stop a command before it has changed anything.
      await readSettings(scope.dir);
      return scope;
    },
    async readWorkspace({ global }) {
      const { settings, trustedItems, resources } = await openWorkspace({
        locations,
        approve: global ? false : undefined,
        explicit: { extensions: [owner] },
        restore: false,
        withoutModules: true,
        report: () => {},
      });
      // The last entry is the one given just above.
      const on = isOn(builtin, settings.extensions?.slice(0, -1));
      return {
        on,
        proxy: settings.httpProxy,
        trusted: trustedItems?.get(owner) ?? [],
        plugins: resources.plugins ?? [],
      };
    },
    async changeEntries(scope, change) {
      const { saveEntries } = await import("../host/locked-servers/install.ts");
      const agreed = change.agreed?.map((item) => declaredItem(locations, owner, item));
      const switchedOn = await saveEntries(fetchContext("Add", locations, scope, {}), builtin.name, {
        ...change,
        agreed,
      });
      if (change.switchOn) await reportOverruled({ locations, scope }, { id: owner, name: builtin.name }, true);
      return { switchedOn };
    },
    confirm(heading, items, options) {
      const entries = items.map((item) => ({ item: declaredItem(locations, owner, item) }));
      return requireConsent({ askConsent: () => askConsent(heading, entries, options) }, entries);
    },
  };
}
