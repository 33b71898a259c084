// Finds a module's uses of the network, variables and files.

import type { CapabilityUse, RecordUse } from "./capability-use.ts";
import { isMember, nameOf, type Path, textOf, textStart, type Visitor } from "./syntax.ts";

/** Every confined process has these. */
const ALWAYS_SET = /^(HOME|TMPDIR|PWD|LANG|LC_[A-Z]+|TZ|LD_LIBRARY_PATH)$/;
const READS = /^(readFile|readdir|opendir|createReadStream)(Sync)?$/;
const WRITES = /^(writeFile|appendFile|mkdir|rm|unlink|createWriteStream)(Sync)?$/;

/** What importing one of Node's modules, or a supplied one, says of the code. */
export const BY_IMPORT: [specifier: RegExp, certainty: CapabilityUse["certainty"], needs: string[]][] = [
  [/^(node:)?(child_process|worker_threads|cluster|dgram)$|^node:sqlite$|\.node$/, "sure", ["full"]],
  [/^(node:)?(https?|http2|net|tls|dns)(\/|$)/, "likely", ["net:"]],
  [/^(node:)?fs(\/|$)/, "possible", ["read:", "write:"]],
  [/^(node:)?process$/, "possible", ["env:"]],
  [/\/pi-(ai|coding-agent)(\/|$)/, "possible", ["models", "read:", "write:", "net:", "env:"]],
];

/** The grants that reach the host of an address whose start is known. */
function hostNeeds({ text, whole }: { text: string; whole: boolean }): string[] | undefined {
  const url = /^(https?|wss?):\/\/[^/?#\s]+[/?#]/.test(whole ? `${text}/` : text) && URL.parse(text);
  if (!url) return undefined;
  return [`net:${url.host}`, `net:${url.hostname}:${url.port || (/^(https|wss):/.test(text) ? 443 : 80)}`];
}

const isGlobal = (path: Path): boolean =>
  isMember(path) ? nameOf(path.get("object")) === "globalThis" : !path.scope.getBinding(path.node.name ?? "");

function comesFromFs(callee: Path): boolean {
  let root = callee;
  while (isMember(root)) root = root.get("object");
  const declaration = root.scope.getBinding(root.node.name ?? "")?.path.parentPath;
  return declaration?.type === "ImportDeclaration" && /^(node:)?fs(\/|$)/.test(textOf(declaration.get("source")) ?? "");
}

function variablesRead({ parentPath, key }: Path): (string | undefined)[] {
  if (isMember(parentPath) && key === "object") return [nameOf(parentPath)];
  const pattern = key === "init" ? parentPath.get("id") : undefined;
  return pattern?.type === "ObjectPattern" ? pattern.get("properties").map(nameOf) : [undefined];
}

export function systemUses(record: RecordUse): Visitor {
  return {
    "MemberExpression|OptionalMemberExpression"(path) {
      if (nameOf(path) !== "env" || nameOf(path.get("object")) !== "process") return;
      for (const name of variablesRead(path)) {
        if (name === undefined) record(path, "likely", ["env:"], "process.env");
        else if (!ALWAYS_SET.test(name)) record(path, "sure", [`env:${name}`], `process.env.${name}`);
      }
    },
    Identifier(path) {
      if (path.node.name === "fetch" && path.key !== "callee") record(path, "possible", ["net:"], "fetch");
    },
    ObjectProperty(path) {
      if (
        !path.findParent(
          (above) => above.type === "CallExpression" && nameOf(above.get("callee")) === "registerProvider",
        )
      )
        return;
      const value = textStart(path.get("value"));
      const variable = /^\$\{?([A-Za-z_]\w*)/.exec(value.text)?.[1];
      if (variable) record(path, "sure", [`env:${variable}`], `a provider's $${variable}`);
      if (nameOf(path) === "baseUrl") record(path, "likely", hostNeeds(value) ?? ["net:"], "a provider's baseUrl");
    },
    "CallExpression|NewExpression"(call) {
      const callee = call.get("callee");
      const [name = "", first] = [nameOf(callee), call.get("arguments")[0]];
      if (/^(fetch|WebSocket|EventSource)$/.test(name) && isGlobal(callee)) {
        record(call, "sure", hostNeeds(textStart(first)) ?? ["net:"], name);
      }
      const kind = (READS.test(name) && "read") || (WRITES.test(name) && "write");
      if (!kind || !comesFromFs(callee)) return;
      // A path that is worked out may be among its own files, which need no grant.
      const path = textOf(first);
      record(call, path ? "sure" : "likely", [`${kind}:${path ?? ""}`], name);
    },
  };
}
