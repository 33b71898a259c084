import { dirname, resolve } from "node:path";
import { runInNewContext } from "node:vm";
import { PiError, tryOrUndefined } from "@pi-market/core/base/errors";
import { normalizeCapabilities } from "@pi-market/core/capabilities/capability";
import { candidatesFor } from "@pi-market/core/trust/import-closure";
import { apiUses } from "./api-uses.ts";
import { callUses, toolNames } from "./call-uses.ts";
import type { CapabilityUse, RecordUse } from "./capability-use.ts";
import { eventUses } from "./event-uses.ts";
import { fileUses } from "./file-uses.ts";
import { Flow } from "./flow.ts";
import { linkCalls } from "./link-calls.ts";
import { addTo, bindingOf, type Module, specifierName } from "./module.ts";
import { isRelative, Modules } from "./modules.ts";
import { programUses } from "./program-uses.ts";
import { findParent, isFunction, literalText, type Node, nameOf, TYPESCRIPT } from "./syntax.ts";
import { systemUses } from "./system-uses.ts";
import { namesOf } from "./value.ts";

export interface Import {
  /** The importing file, from the package's folder. */
  from: string;
  specifier: string;
  /** The names that it takes, where it says. */
  names: string[];
  /** Inside a `try`, so the code may do without it. */
  guarded: boolean;
  /** For a relative one: the file, where there is one. */
  file?: string;
}

/** What the modules that the entries reach say of themselves. Of dependencies, those written for pi are read. */
export interface Scan {
  /** Those of the package's own modules. */
  imports: Import[];
  unknownEvents: { where: string; name: string }[];
  uses: CapabilityUse[];
  syntaxErrors: string[];
}

/** What importing one of Node's modules, or a supplied one, excuses in a manifest. */
const BY_IMPORT: [specifier: RegExp, needs: string[]][] = [
  [/^(node:)?(https?|http2|net|tls|dns)(\/|$)/, ["net:"]],
  [/^(node:)?fs(\/|$)/, ["read:", "write:", "config:"]],
  [/^(node:)?child_process$/, ["exec:", "read:", "write:", "env:", "net:"]],
  [/^(node:)?process$/, ["env:"]],
  [/\/pi-(ai|coding-agent)(\/|$)/, ["models", "read:", "write:", "net:", "env:"]],
];

/** What code that was not read may need, and could not ask for later. */
const UNREAD_NEEDS = ["tools", "commands", "ui", "observe", "steer"];

const placeOf = ({ scope, line }: Node): string => `${scope.module.name}:${line}`;

/** A target that no manifest could spell, such as `../x`, counts as one that is unknown. */
function normalizeNeed(need: string): string {
  const normal = tryOrUndefined(() => normalizeCapabilities([need]));
  return normal ? (normal[0] ?? need) : need.replace(/:.*/s, ":");
}

/** The imports that are left when types are gone. */
function importsOf(module: Module): { at: Node; specifier: string; names: string[] }[] {
  const taken = new Map<string, string[]>();
  for (const member of module.members) {
    const [{ object }, name] = [member, nameOf(member)];
    if (name && object.type === "Identifier" && !bindingOf(object)?.scope.parent) addTo(taken, object.name, name);
  }
  const declared = module.declarations.flatMap((at) => {
    const all = at.type === "ImportDeclaration" ? at.specifiers : [];
    const used = all.filter(({ local, importKind }) => importKind !== "type" && module.usedNames.has(local.name));
    if (all.length > 0 && used.length === 0 && TYPESCRIPT.test(module.file)) return [];
    const names = used.flatMap(({ type, local, imported }) => {
      if (type !== "ImportNamespaceSpecifier") return imported ? specifierName(imported) : [];
      return taken.get(local.name) ?? [];
    });
    return { at, specifier: at.source.value as string, names };
  });
  const called = module.calls.flatMap((at) => {
    const isImport = at.callee.type === "Import" || /^_*require\d*$/.test(at.callee.name ?? "");
    const specifier = isImport ? literalText(at.arguments[0]) : undefined;
    return specifier === undefined ? [] : { at, specifier, names: [] };
  });
  return [...declared, ...called];
}

const CONDITIONAL = /^((Try|If|Switch)Statement|(Conditional|Logical|OptionalCall)Expression)$/;

/** Whether every start of a session comes to `node`, where the modules in `loaded` are those that it loads. */
function isOnEveryStart(flow: Flow, loaded: Set<Module>, node: Node, seen = new Set<Node>()): boolean {
  const above = findParent(node, (each) => isFunction(each) || CONDITIONAL.test(each.type));
  if (!above) return loaded.has(node.scope.module);
  if (!isFunction(above) || seen.has(above) || seen.size > 100) return false;
  seen.add(above);
  return (flow.callers.get(above) ?? []).some((caller) =>
    Array.isArray(caller)
      ? /^(pi|event:session_start)$/.test(namesOf(caller)[0] ?? "")
      : isOnEveryStart(flow, loaded, caller, seen),
  );
}

/** What follows from the package's uses as a whole. */
function impliedUses(all: readonly CapabilityUse[]): CapabilityUse[] {
  const uses = all.filter(({ certainty }) => certainty !== "possible");
  const implied: CapabilityUse[] = [];
  const switching = uses.find(({ what }) => what === "pi.setActiveTools");
  if (switching && !uses.some(({ what }) => what === "pi.registerTool"))
    implied.push({ ...switching, needs: ["steer"], certainty: "likely", what: "switching others' tools" });
  // With `models` a key is a placeholder, which is of use only in pi's own functions.
  const key = uses.find(({ needs }) => needs.includes("models") && needs.includes("credentials"));
  const callsModel =
    uses.some(({ needs }) => /^(models|agents)$/.test(needs.join())) ||
    all.some(({ what }) => /^modelRegistry\.stream/.test(what));
  if (key && !callsModel) implied.push({ ...key, needs: ["credentials"], certainty: "likely" });
  return implied;
}

function readPackage(dir: string, entries: readonly string[], modules: Modules): Scan {
  const flow = new Flow(modules);
  const opened = entries.flatMap((entry) => modules.open(entry) ?? []);
  const imports = new Map<Module, ReturnType<typeof importsOf>>();
  linkCalls(flow, modules, opened, (module) => {
    imports.set(module, importsOf(module));
    for (const { specifier } of imports.get(module) ?? []) modules.imported(module, specifier);
  });
  const loaded = new Set(opened);
  for (const module of loaded) {
    for (const { at, specifier } of imports.get(module) ?? []) {
      const next = modules.imported(module, specifier);
      if (next && isOnEveryStart(flow, loaded, at)) loaded.add(next);
    }
  }

  const scan: Scan = { imports: [], unknownEvents: [], uses: [], syntaxErrors: modules.syntaxErrors };
  const tools = new Set(modules.all.flatMap((module) => toolNames(flow, module)));
  const recorded = new Set<string>();
  for (const [module, ofModule] of imports) {
    const found: [start: number, use: CapabilityUse][] = [];
    const record: RecordUse = (at, certainty, needs, what, ownTools) => {
      const optional = needs[0] === "full" && !isOnEveryStart(flow, loaded, at);
      const key = [certainty, needs, what, optional].join("\n");
      if (needs.length === 0 || recorded.has(key)) return;
      recorded.add(key);
      const use = { needs: needs.map(normalizeNeed), certainty, what, where: placeOf(at), ownTools, optional };
      found.push([at.start, use]);
    };
    for (const { at, specifier, names } of ofModule) {
      if (modules.isAddon(module, specifier)) record(at, "sure", ["full"], `the native addon ${specifier}`);
      for (const [form, needs] of BY_IMPORT)
        if (form.test(specifier)) for (const need of needs) record(at, "possible", [need], specifier);
      if (!modules.isOwn(module)) continue;
      const guarded = Boolean(findParent(at, ({ type }) => type === "TryStatement"));
      const file = isRelative(specifier) ? candidatesFor(resolve(dir, dirname(module.name), specifier))[0] : undefined;
      scan.imports.push({ from: module.name, specifier, names, guarded, file });
    }
    eventUses(flow, module, record, tools, (at, name) => scan.unknownEvents.push({ where: placeOf(at), name }));
    for (const findUses of [apiUses, callUses, programUses, systemUses, fileUses]) findUses(flow, module, record);
    for (const [, use] of found.sort(([a], [b]) => a - b)) scan.uses.push(use);
  }
  scan.uses.push(...impliedUses(scan.uses));
  const where = modules.unread ?? (flow.budget.isExhausted ? modules.all[0]?.name : undefined);
  const what = "code that is too large to read";
  if (where) for (const need of UNREAD_NEEDS) scan.uses.push({ needs: [need], certainty: "likely", what, where });
  return scan;
}

/** The parser backtracks, and can be made to do so for ever. A refusal, since a list must not depend on the clock. */
export function scanSource(
  dir: string,
  entries: readonly string[],
  limitMs = 60_000,
  modules = new Modules(dir),
): Scan {
  try {
    return runInNewContext("read()", { read: () => readPackage(dir, entries, modules) }, { timeout: limitMs });
  } catch (error) {
    if (Object(error).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    const hint = "Its author can declare its capabilities, or you can choose them with --grant.";
    throw new PiError("LIMIT_EXCEEDED", `The package's code could not be read in ${limitMs / 1000} seconds`, hint);
  }
}
