// Finds the files that a module reads and writes, and those that it keeps in the agent folder or in `.pi/`.
import { posix } from "node:path";
import { configNameOf } from "@pi-market/core/capabilities/config-name";
import type { RecordUse } from "./capability-use.ts";
import type { Flow } from "./flow.ts";
import type { Module } from "./module.ts";
import type { Node } from "./syntax.ts";
import { AGENT_DIR, fixedStart, HOME, INPUT, isFixed, PACKAGE, PRIVATE, PROJECT, UNKNOWN, VARIABLE } from "./value.ts";

type Access = "read" | "write";

/** What Node's functions do with each argument. */
const FUNCTIONS: [names: RegExp, ...Access[]][] = [
  [/^(readFile|readdir|opendir|createReadStream|readJson|watch|watchFile|exists|access|stat)$/, "read"],
  [/^(writeFile|appendFile|mkdir|rm|rmdir|unlink|createWriteStream|truncate)$/, "write"],
  [/^(outputFile|outputJson|writeJson|ensureDir|remove)$/, "write"],
  [/^(copyFile|cp|copy)$/, "read", "write"],
  [/^(rename|move)$/, "write", "write"],
];

/** The folders where a package may keep files by name. A `.pi` that is not the user's is some project's. */
const KEPT = new RegExp(`^(?:${AGENT_DIR}|(?:[^/]*/|${UNKNOWN})?\\.pi)(?:/(.*)|$)`);
/** A package may make these beside a file of its own. */
const TEMPORARY = /\.(tmp|lock|bak)$/;

const TEMPORARY_END = new RegExp(`(?<=\\.\\w+)([.-](${UNKNOWN}|tmp|temp)){1,4}$`);

/** Of a path that is among those kept: what it needs, which may be nothing. */
function keptNeeds(path: string): string[] | undefined {
  const parts = KEPT.exec(path)?.[1]?.split("/");
  if (!parts) return KEPT.test(path) ? [] : undefined;
  if (parts[0] === "sessions") return ["observe"];
  const name = configNameOf(parts);
  return name && !TEMPORARY.test(name) ? [`config:${name}`] : [];
}

/** The file, or the deepest folder that the source spells out. */
function fixedPart(path: string): string {
  return isFixed(path) ? path : posix.dirname(`${fixedStart(path)}x`);
}

function recordPath(record: RecordUse, call: Node, what: string, access: Access, written: string): void {
  const path = written
    .replace(/^~(?=\/|$)/, HOME)
    .replace(/^\.\//, "")
    .replace(TEMPORARY_END, "");
  if (/^\.(tmp|lock)?$/.test(path)) return;
  if (path.startsWith(PACKAGE) || path.startsWith(PRIVATE) || path.startsWith("/dev/") || !path) return;
  const kept = keptNeeds(path);
  if (kept) {
    record(call, "sure", kept, what);
    return;
  }
  const [root, rest] = [path[0], fixedPart(path.slice(2))];
  if (root === UNKNOWN || root === VARIABLE) record(call, "likely", [`${access}:`], what);
  else if (root === INPUT) record(call, "likely", [`${access}:.`], what);
  else if (root === HOME) record(call, "sure", [rest === "." || !rest ? `${access}:` : `${access}:~/${rest}`], what);
  else if (root === "/") record(call, "sure", [`${access}:${fixedPart(path).replace(/^\/$/, "")}`], what);
  else if (root !== PROJECT) record(call, isFixed(path) ? "sure" : "likely", [`${access}:${fixedPart(path)}`], what);
  // The project's folder itself is only looked at, or made where it is already.
  else if (rest) record(call, "sure", [`${access}:${rest}`], what);
}

function accessesOf(flow: Flow, call: Node, name: string): Access[] {
  if (name !== "open") return (FUNCTIONS.find(([names]) => names.test(name))?.slice(1) ?? []) as Access[];
  return [flow.texts(call.arguments[1]).some((flags) => /^[wa]|\+$/.test(flags)) ? "write" : "read"];
}

export function fileUses(flow: Flow, module: Module, record: RecordUse): void {
  // Wherever such a path is put together, since it may be lost from sight before it is opened.
  const recordKept = (node: Node): void => {
    for (const path of flow.texts(node))
      if (!/\s/.test(path)) record(node, "likely", keptNeeds(path) ?? [], "a file of its own");
  };
  for (const call of module.calls) {
    for (const name of flow.calleeNames(call)) {
      if (name === "path.join" || name === "path.resolve") recordKept(call);
      if (!name.startsWith("fs.")) continue;
      const what = name.slice("fs.".length);
      accessesOf(flow, call, what.replace(/Sync$/, "")).forEach((access, index) => {
        for (const path of flow.texts(call.arguments[index])) recordPath(record, call, what, access, path);
      });
    }
  }
  const hasSlash = ({ quasis, right }: Node): boolean =>
    (quasis ?? [right]).some((part) => /^\/[\w.]/.test(String(Object(part?.value).cooked ?? part?.value)));
  for (const node of module.joinedTexts.filter(hasSlash)) recordKept(node);
}
