// Finds a module's uses of the members of the extension API. What each needs comes from the access table.

import { access, READERS } from "@pi-market/core/extensions/access";
import type { Needs } from "@pi-market/core/extensions/owner";
import type { CapabilityUse, RecordUse } from "./capability-use.ts";
import type { Flow } from "./flow.ts";
import type { Module } from "./module.ts";
import { type Node, nameOf } from "./syntax.ts";
import { namesOf, UNKNOWN, type Value } from "./value.ts";

const { pi, ui, sessionManager, modelRegistry } = access;
const ctx = { ...access.ctx, ...access.toolCtx, ...access.commandCtx, ...access.replacedCtx };
const TABLES: Record<string, Record<string, Needs>> = { pi, ctx, ui, sessionManager, modelRegistry };
const ROWS = Object.entries({ ...TABLES, setup: access.setup }).flatMap(([table, rows]) =>
  Object.entries<Needs>(rows).map(([name, needs]) => ({ table, name, needs })),
);

/** What a member or field can need by its arguments, beside its row. */
const BY_ARGUMENT: [names: RegExp, certainty: CapabilityUse["certainty"], needs: Needs[]][] = [
  [/^register(MessageRenderer|ToolRenderer|MarkdownTransformer)$/, "sure", [READERS]],
  [/^(getEntries|getBranch)$/, "likely", [READERS]],
  [/^(setActiveTools|executeTool|setModel|switchSession|customInstructions|setup)$/, "possible", [["steer"]]],
  [/^registerProvider$/, "possible", [["steer"], ["credentials"], ["net:"], ["env:"]]],
  [/^exec$/, "possible", [["exec:"], ["read:"], ["write:"], ["env:"]]],
  [/^terminate$/, "possible", [ctx.abort]],
  [/^usage$/, "possible", [pi.appendUsage]],
  [/^(renderCall|renderResult)$/, "possible", [["ui"]]],
  [/^(skillPaths|promptPaths|themePaths)$/, "possible", [["read:"]]],
];

const NAMES = new Set(ROWS.map(({ name }) => name));
const isOfInterest = (name: string): boolean => NAMES.has(name) || BY_ARGUMENT.some(([names]) => names.test(name));

/** A name that is pi's wherever it turns up. Others, such as `abort` and `getHeader`, count only on pi's objects. */
const isDistinctive = (name: string): boolean => /^register|^set(Status|Widget)$|[A-Z].*[A-Z]/.test(name);

function recordMember(record: RecordUse, at: Node, name: string, owners: Value[] | undefined): void {
  const tables = namesOf(owners ?? []).filter((each) => Object.hasOwn(TABLES, each));
  const isUntraced = owners !== undefined && (owners.length === 0 || owners.includes(UNKNOWN));
  const isLikely = isUntraced && isDistinctive(name);
  for (const { table, needs } of ROWS.filter((row) => row.name === name)) {
    const guessed = isLikely && table !== "setup" && needs[0] !== "full" ? "likely" : "possible";
    record(at, tables.includes(table) ? "sure" : guessed, needs, `${table}.${name}`);
  }
  for (const [names, certainty, more] of BY_ARGUMENT) {
    if (!names.test(name)) continue;
    const level = tables.length > 0 ? certainty : isLikely && certainty === "sure" ? "likely" : "possible";
    for (const needs of more) record(at, level, needs, `${tables[0] ?? "pi"}.${name}`);
  }
}

export function apiUses(flow: Flow, module: Module, record: RecordUse): void {
  for (const member of module.members) {
    const name = nameOf(member) ?? "";
    if (isOfInterest(name)) recordMember(record, member, name, flow.values(member.object));
  }
  for (const property of module.properties) {
    const name = nameOf(property) ?? "";
    if (!isOfInterest(name)) continue;
    const isPattern = property.parent?.type === "ObjectPattern";
    const value = property.value as Node;
    const unpacked = isPattern ? flow.values(value.left ?? value) : undefined;
    const ownerOf = (each: Value): Value =>
      typeof each === "object" && each.kind === "named" ? { ...each, name: each.name.replace(/\.\w+$/, "") } : each;
    recordMember(record, property, name, unpacked?.map(ownerOf));
  }
}
