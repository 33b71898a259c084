import module from "node:module";
import { UPSTREAM_CLI } from "../../../base/child-environment.ts";
import { cacheCodeIn, saveCode } from "../../../base/code-cache.ts";
import { noteGrant, onDenial } from "../../../capabilities/denial.ts";
import { effectiveSettings } from "../../../config/effective-settings.ts";
import { useHostEncoder } from "../../../images/host-encoder.ts";
import { useHostServices } from "../../host-services.ts";
import { runFactories } from "../../in-process-host.ts";
import { loadJiti } from "../../load-jiti.ts";
import type { SuppliedModules } from "../../supplied-module.ts";
import type { ExtensionAPI } from "../../types/api.ts";
import { setAgentsLink } from "../agents-link.ts";
import type { MakeComponent } from "../ipc/component-call.ts";
import type { ChildSetup, FactoryFacts } from "../setup.ts";
import { connectToHost } from "./connect.ts";
import { watchVariables } from "./denied-access.ts";
import { patchDescriptorCalls } from "./descriptor-calls.ts";
import { patchMkdir } from "./grant-folders.ts";
import { guardFiles } from "./guard-files.ts";
import { guardProcess } from "./guard-process.ts";
import { installNetwork } from "./network/install.ts";
import { swapPlaceholdersInFetch } from "./network/placeholder-fetch.ts";
import { withOwnSwitches } from "./own-switches.ts";
import { installPrograms } from "./programs/install.ts";
import { type RunPi, runProgram } from "./run-program.ts";
import { showTerminalSize } from "./terminal-size.ts";
import { watchFactory } from "./watch-factory.ts";

/** The whole of a confined process. Inside it, the extension is loaded as any other is. */
export function runConfined(supplied: SuppliedModules, makeComponent: MakeComponent, runPi: RunPi): void {
  async function load(setup: ChildSetup, api: ExtensionAPI): Promise<FactoryFacts | undefined> {
    // A program gets its own from the process that starts it.
    if (!setup.program) Object.assign(process.env, setup.variables);
    noteGrant(setup.source);
    onDenial(({ capability, use, voidGrant }) => setup.reportDenial(capability, use, voidGrant));
    installNetwork(setup.source.name, setup.network);
    useHostEncoder(setup.encodeImage);
    effectiveSettings.read = () => api.getSettings();
    useHostServices(setup.services);
    if (setup.services.models) swapPlaceholdersInFetch(setup.services.models);
    const watch = watchFactory(setup);
    // Before any of the extension's code. At the `kernel` level too, where the guards are what explains a denial.
    guardFiles(setup, watch.onFileUse);
    patchMkdir(setup);
    const pathOfDescriptor = patchDescriptorCalls(setup.flush);
    guardProcess(setup.source);
    installPrograms(setup.programs, pathOfDescriptor);
    module.syncBuiltinESMExports();
    // Only now, since the extension can write there and the guards must not come from it.
    cacheCodeIn(setup.loader.cacheDir);
    // jiti asks for some 70 variables as it loads, and each that is watched costs a stack trace.
    loadJiti();
    watchVariables(setup);
    const { source, program, connectAgents: connect } = setup;
    const loader = { ...setup.loader, supplied };
    setAgentsLink({ source, connect, runFactories: (entries, pi) => runFactories({ ...source, entries }, pi, loader) });
    // Extensions run this script again to start a child.
    process.argv[1] = UPSTREAM_CLI;
    if (program) {
      await watch.finish();
      return void runProgram(program, source, loader, runPi);
    }
    showTerminalSize(setup);
    await withOwnSwitches(setup.switches, () => runFactories(source, api, loader, setup.waitForTurn));
    const facts = await watch.finish();
    // The process is killed, not left to exit.
    saveCode();
    return facts;
  }
  connectToHost(load, makeComponent);
}
