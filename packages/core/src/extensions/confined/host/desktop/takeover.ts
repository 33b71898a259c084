import { resolve } from "node:path";
import { PassThrough } from "node:stream";
import { messageOf } from "../../../../base/errors.ts";
import { realTarget } from "../../../../base/real-target.ts";
import { fileRefusal } from "../../../../sandbox/file-refusal.ts";
import type { Exit, ProgramRequest, RunningProgram } from "../../../../sandbox/running-program.ts";
import type { Sandbox } from "../../../../sandbox/sandbox.ts";
import type { HostLink } from "../../../host.ts";
import type { AccessReporter, Confinement } from "../../setup.ts";
import { checkedPaths } from "../checked-paths.ts";
import { servedPathsOf } from "../own-files.ts";
import type { Takeover } from "../serve-programs.ts";
import { type DesktopRequest, desktopRequest } from "./commands.ts";
import { COPYING, type Copy, MAX_COPY } from "./serve-desktop.ts";

const USES: Record<DesktopRequest["kind"], [capability: string, use: string]> = {
  copy: ["ui", COPYING],
  notify: ["ui", "a notification"],
  open: ["desktop", "opening"],
  edit: ["desktop", "editing"],
  appearance: ["ui", "asking whether the desktop is dark"],
};

/** Looks like the program to its caller. `work` can read its input, and give its output. */
function standIn({ stdio: asked }: ProgramRequest, work: (input: () => Promise<string>) => unknown): RunningProgram {
  const stdio = asked.map((each, at) => (each === "pipe" && at < 3 ? new PassThrough() : null));
  const [stdin, stdout, stderr] = stdio;
  async function input(): Promise<string> {
    let text = "";
    for await (const chunk of stdin?.setEncoding("utf8") ?? []) text = (text + chunk).slice(0, MAX_COPY + 1);
    return text;
  }
  async function run(): Promise<Exit> {
    try {
      const output = await work(input);
      if (typeof output === "string") stdout?.write(output);
      return { code: 0, signal: null };
    } catch (error) {
      stderr?.write(`${messageOf(error)}\n`);
      return { code: 1, signal: null };
    } finally {
      stdin?.resume();
      stdout?.end();
      stderr?.end();
    }
  }
  const exited = new Promise<Exit>((ended) => void run().then(ended));
  return { stdio, kill: () => void stdin?.destroy(), exited };
}

interface DesktopParts {
  link: HostLink;
  sandbox: Sandbox;
  reporter: AccessReporter;
  confinement: Confinement;
  copy: Copy;
}

/** Stands in for the programs that copy, notify, open, edit and tell the appearance. None of them could reach the desktop from a sandbox. */
export function desktopTakeover({ link, sandbox, reporter, confinement, copy }: DesktopParts): Takeover {
  const { source, settings } = confinement;
  const { owner, runEditor } = link;
  const { VISUAL, EDITOR } = process.env;
  const editors = [settings.externalEditor, VISUAL, EDITOR].flatMap((line) => line || []);
  const files = () => ({ ...checkedPaths(sandbox, servedPathsOf(sandbox, source), reporter), sandbox });

  async function askForFile(use: "read" | "write", path: string | undefined): Promise<void> {
    if (path)
      await owner.allowance.request(() => fileRefusal(sandbox.name, sandbox.permissions, use, realTarget(path)));
  }

  async function perform(request: DesktopRequest, cwd: string, input: () => Promise<string>): Promise<unknown> {
    if (request.kind === "copy") return copy(request.text ?? (await input()));
    const { notify, open, edit, pathOf, readAppearance } = await import("./actions.ts");
    if (request.kind === "appearance") return readAppearance(request.query);
    if (request.kind === "notify") return notify(request.title, request.body);
    if (request.kind === "open") {
      await askForFile("read", pathOf(request.target, cwd));
      return open(files(), request.target, cwd);
    }
    if (!runEditor) throw new Error("An editor needs pi's own terminal, and this session has none");
    await askForFile("write", resolve(cwd, request.file));
    return edit(files(), resolve(cwd, request.file), runEditor);
  }

  return (launch, words) => {
    const request = desktopRequest(words, editors);
    if (!request) return undefined;
    // Whoever may run the program may have its answer.
    const mayRun = request.kind === "appearance" && owner.has([`exec:${request.query[0]}`]);
    const [capability, use] = USES[request.kind];
    const start = () => standIn(launch, (input) => perform(request, launch.cwd ?? sandbox.locations.cwd, input));
    if (mayRun) return start();
    // A manifest that names the program, and not this, means it to run in the sandbox.
    if (!owner.allowance.asks && !owner.has([capability]) && owner.has([`exec:${launch.command}`])) return undefined;
    const subject = "target" in request ? ` ${request.target}` : "file" in request ? ` ${request.file}` : "";
    return owner.whenAllowed([capability], use + subject, start);
  };
}
