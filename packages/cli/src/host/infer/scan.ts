import { dirname, resolve } from "node:path";
import { tryOrUndefined } from "@pi-market/core/base/errors";
import { isInside, portablePath } from "@pi-market/core/base/paths";
import { normalizeCapabilities } from "@pi-market/core/capabilities/capability";
import { missingImports } from "@pi-market/core/extensions/supplied-module";
import { candidatesFor } from "@pi-market/core/trust/import-closure";
import { suppliedModules } from "../supplied-modules.ts";
import { apiUses } from "./api-uses.ts";
import type { CapabilityUse, RecordUse } from "./capability-use.ts";
import { CODE, nameOf, type Path, parseModule, textOf, type Visitor } from "./syntax.ts";
import { BY_IMPORT, systemUses } from "./system-uses.ts";

export interface Import {
  /** The importing file, from the package's folder. */
  from: string;
  specifier: string;
  /** Inside a `try`, so the code may do without it. */
  guarded: boolean;
  /** For a relative one: the file, where there is one. */
  file?: string;
}

/** What the modules that the entries reach say of themselves. Dependencies are not read. */
export interface Scan {
  imports: Import[];
  missingNames: { from: string; specifier: string; name: string }[];
  unknownEvents: { where: string; name: string }[];
  uses: CapabilityUse[];
  syntaxErrors: string[];
}

export const isRelative = (specifier: string): boolean => /^\.\.?(\/|$)/.test(specifier);

/** A target that no manifest could spell, such as `../x`, counts as one that is unknown. */
function normalizeNeed(need: string): string {
  const normal = tryOrUndefined(() => normalizeCapabilities([need]));
  return normal ? (normal[0] ?? need) : need.replace(/:.*/s, ":");
}

/** Babel keeps only the last function that a visitor has for a type of node. */
function merged(...visitors: Visitor[]): Visitor {
  const all: Visitor = {};
  for (const [types, visit] of visitors.flatMap((each) => Object.entries(each))) {
    for (const type of types.split("|")) {
      const earlier = all[type];
      all[type] = (path) => {
        earlier?.(path);
        visit(path);
      };
    }
  }
  return all;
}

function scanModule(dir: string, file: string, scan: Scan): void {
  const from = portablePath(dir, file);
  const placeOf = ({ node }: Path): string => (node.loc ? `${from}:${node.loc.start.line}` : from);
  const record: RecordUse = (at, certainty, needs, what, ownTools) => {
    if (needs.length > 0)
      scan.uses.push({ needs: needs.map(normalizeNeed), certainty, what, where: placeOf(at), ownTools });
  };
  const written = apiUses(record, (at, name) => scan.unknownEvents.push({ where: placeOf(at), name }));
  const { code, fault } = parseModule(dir, file, merged(written, systemUses(record)), {
    CallExpression(call) {
      const callee = call.get("callee");
      const isImport = callee.type === "Identifier" && /^(jitiImport|require)$/.test(nameOf(callee) ?? "");
      const specifier = isImport ? textOf(call.get("arguments")[0]) : undefined;
      if (specifier === undefined) return;
      const guarded = Boolean(call.findParent(({ type }) => type === "TryStatement"));
      const target = isRelative(specifier) ? candidatesFor(resolve(dirname(file), specifier))[0] : undefined;
      scan.imports.push({ from, specifier, guarded, file: target });
      for (const [pattern, certainty, needs] of BY_IMPORT) {
        if (pattern.test(specifier)) for (const need of needs) record(call, certainty, [need], specifier);
      }
    },
  });
  if (fault) scan.syntaxErrors.push(fault);
  else scan.missingNames.push(...missingImports(code, suppliedModules()).map((each) => ({ from, ...each })));
}

export function scanSource(dir: string, entries: readonly string[]): Scan {
  const scan: Scan = { imports: [], missingNames: [], unknownEvents: [], uses: [], syntaxErrors: [] };
  const modules = new Set(entries);
  for (const module of modules) {
    const known = scan.imports.length;
    scanModule(dir, module, scan);
    for (const { file } of scan.imports.slice(known))
      if (file && CODE.test(file) && isInside(dir, file)) modules.add(file);
  }
  return scan;
}
