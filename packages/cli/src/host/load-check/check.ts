import { type ChildProcess, fork } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { PiError } from "@pi-market/core/base/errors";
import { withTempFolder } from "@pi-market/core/base/folders";
import type { Denial } from "@pi-market/core/capabilities/denial";
import { findLocations, type Locations } from "@pi-market/core/config/locations";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import { trustedPath } from "@pi-market/core/sandbox/environment";
import { confinementLevel, kernelObstacle } from "@pi-market/core/sandbox/level";
import { noteChecked } from "../activity/actors.ts";
import type {
  LoadCheckMessage,
  LoadCheckOrder,
  LoadCheckRequest,
  LoadCheckResult,
  RegisteredNames,
} from "./protocol.ts";

const HINT = "Tell its author, or try another version. --no-check installs it without this test.";

/** For each extension. */
const LIMIT_S = 45;

/** How long a process that has made a check waits for another. */
const IDLE_MS = 500;

/** Processes that have run no extension's code, and wait for a request. Each ends with us. */
const idle = new Map<ChildProcess, NodeJS.Timeout | undefined>();

function keepIdle(child: ChildProcess, timer?: NodeJS.Timeout): void {
  idle.set(child, timer?.unref());
  child.once("disconnect", () => idle.delete(child));
  child.unref();
  child.channel?.unref();
}

function takeProcess(): ChildProcess {
  const child = [...idle.keys()].find((each) => each.connected) ?? startProcess();
  clearTimeout(idle.get(child));
  idle.delete(child);
  child.removeAllListeners("disconnect").ref();
  child.channel?.ref();
  return child;
}

function endProcess(child: ChildProcess): void {
  idle.delete(child);
  child.kill("SIGKILL");
}

function startProcess(...args: string[]): ChildProcess {
  const script = fileURLToPath(new URL("load-check.cjs", import.meta.url));
  return fork(script, args, { cwd: import.meta.dirname, execArgv: [], stdio: ["ignore", "ignore", "ignore", "ipc"] });
}

/**
 * Loads extensions in a process of their own. Rejects, under its name, where one crashes, exits or hangs. A confined
 * extension runs in a further process, so the one that checked it can serve the next check too.
 */
export function runLoadCheck(request: LoadCheckRequest, cwd: string, path?: string): Promise<LoadCheckResult> {
  const child = takeProcess();
  const isReusable = request.sources.every(({ capabilities }) => !capabilities.includes("full"));
  let limit: NodeJS.Timeout;
  const checked = new Promise<LoadCheckResult>((resolve, reject) => {
    let loading = request.sources[0]?.name;
    const refuse = (reason: string): void =>
      reject(
        new PiError("EXTENSION_LOAD", `${loading} failed to load: ${reason}`, "Mend the extension, or remove it."),
      );
    limit = setTimeout(refuse, LIMIT_S * 1000, `its factory did not finish in ${LIMIT_S} seconds`).unref();
    for (const event of ["error", "close", "message"]) child.removeAllListeners(event);
    child.on("error", reject);
    child.on("close", (code, signal) => refuse(`it ended the process (${signal ?? `exit code ${code}`})`));
    child.on("message", (message: LoadCheckMessage) => {
      if ("activity" in message) {
        // A trial has no host, and is there to be refused.
        if (!request.processCapabilities) noteChecked(request.sources, request.agentDir, message.activity);
        return;
      }
      limit.refresh();
      if ("loading" in message) loading = message.loading;
      else if ("crashed" in message) refuse(message.crashed);
      else resolve(message.result);
    });
    child.send({ request, cwd, path, isReusable } satisfies LoadCheckOrder);
  }).finally(() => clearTimeout(limit));
  checked.then(
    ({ extensions }) => {
      if (!isReusable || extensions.some(({ error }) => error)) endProcess(child);
      else keepIdle(child, setTimeout(endProcess, IDLE_MS, child));
    },
    () => endProcess(child),
  );
  return checked;
}

/** A load check in an empty folder, so that it leaves the project alone. */
export async function runLoadCheckInTempFolder(request: LoadCheckRequest): Promise<LoadCheckResult> {
  return withTempFolder("check", async (cwd) => {
    // Makes it a project of its own, even where the temporary folder lies inside one.
    await mkdir(join(cwd, ".git"));
    // From there, it could not tell which folders of the PATH are this repository's.
    return await runLoadCheck(request, cwd, trustedPath(findLocations()).join(delimiter));
  });
}

/**
 * Starts what the consent screen and the check will wait for, so that it goes on during a download. The check's process
 * runs nothing until it is asked, and ends with us.
 */
export function expectCheck(isConfined: boolean): void {
  // Should it fail to start, the load check makes its own attempt and reports that.
  if (idle.size === 0) keepIdle(startProcess(...(isConfined ? ["ahead"] : [])).on("error", () => {}));
  confinementLevel().catch(() => {});
}

/** Trials that were all that a load check is, by what they loaded. */
const passedTrials = new Map<string, LoadCheckResult>();
const keyOf = ({ entries, capabilities }: ExtensionSource): string => JSON.stringify([entries, capabilities]);

/** Loads a package with none of the user's files or variables, and gives what it was refused. */
export async function runTrial(source: ExtensionSource, agentDir: string): Promise<Denial[]> {
  await kernelObstacle("launch");
  const isUsersFile = (capability: string): boolean =>
    capability.startsWith("config:") &&
    [agentDir, join(homedir(), ".pi")].some((folder) => existsSync(join(folder, capability.slice("config:".length))));
  const processCapabilities = source.capabilities.filter((each) => !isUsersFile(each));
  const result = await runLoadCheckInTempFolder({ sources: [source], agentDir, processCapabilities }).catch((error) => {
    if (!(error instanceof PiError)) throw error;
  });
  if (result && !result.extensions[0]?.error && processCapabilities.length === source.capabilities.length)
    passedTrials.set(keyOf(source), result);
  return result?.denials ?? [];
}

/** Proves that a package loads under its capabilities. */
export async function checkLoads(
  source: ExtensionSource,
  { agentDir }: Pick<Locations, "agentDir">,
): Promise<RegisteredNames & { stoppedAt?: string }> {
  // Leaves what the consent screen found out about bubblewrap where the load check looks for it.
  if (!source.capabilities.includes("full")) await kernelObstacle("launch");
  try {
    // Nobody is asked during a check.
    const request = { sources: [{ ...source, inferred: false, isOnTrial: source.inferred }], agentDir };
    const { extensions, denials } = passedTrials.get(keyOf(source)) ?? (await runLoadCheckInTempFolder(request));
    const { error, tools = [], commands = [] } = extensions[0] ?? {};
    const stoppedAt = denials.at(-1)?.capability;
    if (error && source.inferred && stoppedAt && stoppedAt !== "full") return { tools, commands, stoppedAt };
    if (error) throw new PiError(error.code, error.message, error.hint);
    return { tools, commands };
  } catch (error) {
    throw error instanceof PiError && error.code === "EXTENSION_LOAD"
      ? new PiError(error.code, error.message, HINT)
      : error;
  }
}
