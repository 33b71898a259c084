import { dirname } from "node:path";
import { realTarget } from "../../../base/real-target.ts";
import { type Denial, deny } from "../../../capabilities/denial.ts";
import { serveEncoder } from "../../../images/host-encoder.ts";
import type { HostLink } from "../../host.ts";
import type { ModelServices } from "../../host-services.ts";
import type { ChildSetup, Confinement, FactoryFacts, LateAccess } from "../setup.ts";
import type { ServedExec } from "./child-api.ts";
import type { Connection, ConnectionOptions } from "./connection.ts";
import { serveDesktop } from "./desktop/serve-desktop.ts";
import { desktopTakeover } from "./desktop/takeover.ts";
import { fileCalls } from "./file-calls.ts";
import { flushFile, trackMounts } from "./granted-files.ts";
import { lateAccess } from "./late-access.ts";
import { launch } from "./launch.ts";
import type { Absent, CacheScope } from "./registration-cache.ts";
import { trackDeniedAccess } from "./withheld.ts";

const DEFAULT_HANG_SECONDS = 30;

interface StartedProcess {
  connection: Connection;
  exec: ServedExec;
  /** Runs the extension's factories, and says where a record of what they registered would hold. */
  open(api: object): Promise<{ cacheScope: CacheScope; absent?: Absent }>;
}

/** Launches a confined process, and joins it to what the host does on its behalf. */
export async function startProcess(
  confinement: Confinement,
  link: HostLink,
  onWithheld: (denial: Denial, path?: string) => void,
  onFault: ConnectionOptions["onFault"],
): Promise<StartedProcess> {
  const { source, settings, onMissingImport } = confinement;
  const allowance = link.processAllowance ?? link.owner.allowance;
  const { child, sandbox, cacheDir, dataDir } = await launch(confinement, allowance.capabilities);
  child.once(
    "close",
    allowance.onChange(() => sandbox.setCapabilities(allowance.capabilities)),
  );
  const unmountedGrants = trackMounts(sandbox);
  const reporter = trackDeniedAccess(sandbox, onWithheld);
  // These load while the child starts up. In the bundle that takes no turn of the event loop, so no event is missed.
  const [{ Connection }, { serveNetwork }, { servePrograms }] = await Promise.all([
    import("./connection.ts"),
    import("./serve-network.ts"),
    import("./serve-programs.ts"),
  ]);
  const hangMs = (settings.confinement?.hangSeconds ?? DEFAULT_HANG_SECONDS) * 1000;
  const desktop = serveDesktop(link, confinement.copy);
  const programs = servePrograms({
    sandbox,
    owner: link.owner,
    allowance,
    stagingFolder: realTarget(dirname(cacheDir)),
    takeovers: [desktopTakeover({ link, sandbox, reporter, confinement, copy: desktop.copy })],
    tell: (listener, event) => connection.tell(listener, [event]),
  });
  child.on("exit", programs.close);
  const connection: Connection = new Connection(child, {
    name: source.name,
    hangMs,
    onFault,
    onOutput: link.onOutput,
    filterOutput: desktop.filterOutput,
    isPaused: () => allowance.isWaiting,
    blockingProgram: programs.blockingProgram,
  });
  const { network, used, close } = serveNetwork({
    name: source.name,
    allowance,
    fallbackProxy: settings.httpProxy,
    tell: (listener, event) => connection.tell(listener, [event]),
  });
  const interrupt = (): void => {
    allowance.dismiss();
    connection.interrupt();
  };
  link.interrupts.add(interrupt);
  child.once("close", () => {
    link.interrupts.delete(interrupt);
    allowance.dismiss();
    close();
  });
  const setup: ChildSetup = {
    network,
    programs: programs.calls,
    source,
    loader: { cacheDir, onMissingImport },
    permissions: sandbox.permissions,
    dataDir: realTarget(dataDir),
    unmountedGrants,
    files: fileCalls(sandbox, source, child, reporter),
    reporter: { onFile: reporter.onFile, onVariable: reporter.onVariable },
    // The connection takes the wait out of each result.
    late: allowance.asks ? (lateAccess(sandbox, allowance) as LateAccess) : undefined,
    encodeImage: serveEncoder(),
    services: { models: link.models?.() as ModelServices | undefined, copy: desktop.copy },
    flush: (path) => flushFile(sandbox.permissions, path),
    reportDenial: (capability, use, claimed) => {
      const voidGrant = sandbox.permissions.voidGrants.find((each) => each.capability === claimed)?.capability;
      deny({ name: source.name, capability: String(capability), use: String(use), voidGrant });
    },
  };
  return {
    connection,
    exec: programs.exec,
    async open(api) {
      const { usedFiles, usedFolder, leftWork }: FactoryFacts = Object(await connection.open([setup, api]));
      // What a server, a file or a program said while loading may differ next time.
      if (usedFiles || leftWork || used() || programs.used()) return { cacheScope: "nowhere" };
      // A guard that found no rules may have registered nothing, and must look again for a refusal to be noticed.
      if (reporter.wasUsed() && link.owner.has(["guard"])) return { cacheScope: "nowhere" };
      const cacheScope = usedFolder ? "in this folder" : "anywhere";
      if (!source.inferred) return { cacheScope };
      // What it registered after an answer, or for want of one, says nothing of the next start.
      const isPlain = allowance.lacks === 0 && !reporter.wasRefused();
      return isPlain ? { cacheScope, absent: reporter.absent } : { cacheScope: "nowhere" };
    },
  };
}
