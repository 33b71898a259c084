import { resolve } from "node:path";
import { PassThrough } from "node:stream";
import { messageOf } from "../../../../base/errors.ts";
import { printable } from "../../../../base/printable.ts";
import { realTarget } from "../../../../base/real-target.ts";
import { fileRefusal } from "../../../../sandbox/file-refusal.ts";
import type { Exit, ProgramRequest, RunningProgram } from "../../../../sandbox/running-program.ts";
import type { Sandbox } from "../../../../sandbox/sandbox.ts";
import type { HostLink } from "../../../host.ts";
import type { AccessReporter, Confinement } from "../../setup.ts";
import { checkedPaths } from "../checked-paths.ts";
import type { Takeover } from "../serve-programs.ts";
import { type DesktopRequest, desktopRequest } from "./commands.ts";
import { terminalRequests } from "./terminal-requests.ts";

const MAX_COPY = 16 * 1024 * 1024;
const USES: Record<DesktopRequest["kind"], [capability: string, use: string]> = {
  copy: ["ui", "copying to the clipboard"],
  notify: ["ui", "a notification"],
  open: ["desktop", "opening"],
  edit: ["desktop", "your editor, on"],
};

const actions = () => import("./actions.ts");

/** Looks like the program to its caller. `work` can read its input. */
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
      await work(input);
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

/** The clipboard, notifications, the browser and the editor, for one confined process. None of them lies in its sandbox. */
export function serveDesktop(confinement: Confinement, link: HostLink, sandbox: Sandbox, reporter: AccessReporter) {
  const { owner, runEditor } = link;
  const { VISUAL, EDITOR } = process.env;
  const editors = [confinement.settings.externalEditor, VISUAL, EDITOR].flatMap((line) => line || []);
  const files = { ...checkedPaths(sandbox, reporter), sandbox };

  async function copy(text: unknown): Promise<void> {
    owner.assertActive();
    await owner.whenAnswered(["ui"], USES.copy[1]);
    if (typeof text !== "string" || text.length > MAX_COPY) throw new TypeError("pi copies text, of up to 16 MB");
    // Pasted into a terminal, a control sequence could end the paste and run the rest.
    await confinement.copy(text.split("\r").map(printable).join("\r"));
  }

  async function askForFile(use: "read" | "write", path: string | undefined): Promise<void> {
    if (path) await owner.allowance.request(() => fileRefusal(sandbox.name, sandbox.permissions, use, realTarget(path)));
  }

  async function perform(request: DesktopRequest, cwd: string, input: () => Promise<string>): Promise<void> {
    if (request.kind === "copy") return copy(request.text ?? (await input()));
    const { notify, open, edit, pathOf } = await actions();
    if (request.kind === "notify") return notify(request.title, request.body);
    if (request.kind === "open") {
      await askForFile("read", pathOf(request.target, cwd));
      return open(files, request.target, cwd);
    }
    if (!runEditor) throw new Error("An editor needs pi's own terminal, and this session has none");
    await askForFile("write", resolve(cwd, request.file));
    return edit(files, resolve(cwd, request.file), runEditor);
  }

  const takeover: Takeover = (launch, words) => {
    const request = desktopRequest(words, editors);
    if (!request) return undefined;
    const [capability, use] = USES[request.kind];
    // A manifest that names the program, and not this, means it to run in the sandbox.
    if (!owner.allowance.asks && !owner.has([capability]) && owner.has([`exec:${launch.command}`])) return undefined;
    const subject = "target" in request ? ` ${request.target}` : "file" in request ? ` ${request.file}` : "";
    return owner.whenAllowed([capability], use + subject, () =>
      standIn(launch, (input) => perform(request, launch.cwd ?? sandbox.locations.cwd, input)),
    );
  };

  let hasRefused = false;
  let shown: Promise<unknown> = Promise.resolve();
  /** Does what the control sequences in the process's output ask, in order. */
  function onPrinted(text: string): void {
    const requests = terminalRequests(text);
    if (requests.length === 0 || hasRefused) return;
    const show = async (): Promise<void> => {
      if (hasRefused || owner.stale) return;
      await owner.whenAnswered(["ui"], "a title, notification, bell or copy through the terminal").catch((error) => {
        hasRefused = true;
        throw error;
      });
      const { writeToTerminal } = await actions();
      for (const request of requests) await ("copy" in request ? copy(request.copy) : writeToTerminal(request.sequence));
    };
    shown = shown.then(show).catch(link.onFault);
  }

  return { copy, takeover, onPrinted };
}
