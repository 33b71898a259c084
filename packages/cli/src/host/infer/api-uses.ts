// Finds a module's uses of the extension API. What each needs comes from the access and event tables.

import { access, READERS } from "@pi-market/core/extensions/access";
import type { EventRow } from "@pi-market/core/extensions/events/kinds";
import { events, isEventName } from "@pi-market/core/extensions/events/table";
import type { Needs } from "@pi-market/core/extensions/owner";
import type { CapabilityUse, RecordUse } from "./capability-use.ts";
import { isMember, nameOf, type Path, resolveExpression, textOf, type Visitor } from "./syntax.ts";

const { pi, ui, sessionManager, modelRegistry } = access;
const ctx = { ...access.ctx, ...access.toolCtx, ...access.commandCtx, ...access.replacedCtx };
const TABLES: Record<string, Record<string, Needs>> = {
  pi,
  ctx,
  ui,
  sessionManager,
  modelRegistry,
  setup: access.setup,
};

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

/** Which table an object's members are in, by its type where that is written and else by its usual name. */
function tableOf(object: Path): string | undefined {
  const name = nameOf(object) ?? "";
  const binding = object.type === "Identifier" ? object.scope.getBinding(name) : undefined;
  const type = binding?.identifier.typeAnnotation?.typeAnnotation?.typeName?.name ?? "";
  const isFactoryParameter =
    binding?.path.key === 0 && binding.path.parentPath.parentPath.type === "ExportDefaultDeclaration";
  if (type === "ExtensionAPI" || name === "pi" || isFactoryParameter) return "pi";
  if (/^Extension(Command|Tool)?Context$/.test(type) || /^ctx$|Ctx$/.test(name)) return "ctx";
  return ["ui", "sessionManager", "modelRegistry"].includes(name) ? name : undefined;
}

function recordMember(record: RecordUse, at: Path, name: string, table: string | undefined): void {
  for (const [label, rows] of Object.entries(TABLES)) {
    const needs = Object.hasOwn(rows, name) && rows[name];
    if (needs) record(at, label === table ? "sure" : "possible", needs, `${label}.${name}`);
  }
  for (const [names, certainty, more] of BY_ARGUMENT) {
    if (names.test(name))
      for (const needs of more) record(at, table ? certainty : "possible", needs, `${table}.${name}`);
  }
}

/** The replies that a handler writes out as objects. A field that is worked out at run time counts as set. */
function repliesOf(handler: Path): [Path, object][] {
  const returned = handler.get("body").type === "BlockStatement" ? [] : [handler.get("body")];
  handler.traverse({
    ReturnStatement(path) {
      if (path.getFunctionParent()?.node === handler.node && path.get("argument").node)
        returned.push(path.get("argument"));
    },
  });
  const branches = (path: Path): Path[] =>
    path.type === "ConditionalExpression"
      ? [path.get("consequent"), path.get("alternate")].flatMap(branches)
      : [resolveExpression(path)];
  const fieldOf = (property: Path): unknown[] => [nameOf(property), property.get("value").node?.value ?? "set"];
  const objects = returned.flatMap(branches).filter(({ type }) => type === "ObjectExpression");
  return objects.map((object) => [object, Object.fromEntries(object.get("properties").map(fieldOf))]);
}

function recordHandler(
  record: RecordUse,
  call: Path,
  name: string,
  row: EventRow<unknown, object>,
  sure: boolean,
): void {
  const { listen, mutate = [], replyNeeds, ownTools } = row;
  const certainty = sure ? "sure" : "possible";
  record(call, certainty, listen, `pi.on("${name}")`, ownTools);
  // A handler can leave its reply, or its change, to a helper.
  record(call, "possible", mutate, name);
  if (row.kind === "gate") record(call, "possible", ["guard", "steer"], name);
  if (row.shown) record(call, "possible", READERS, name);
  const given = call.get("arguments")[1];
  const handler = given && resolveExpression(given);
  if (!handler?.isFunction()) return;
  for (const [at, reply] of repliesOf(handler)) {
    if (Object.keys(reply).length === 0) continue;
    // What a user's command needs lies deeper in the reply than is read here.
    const needs = name === "user_bash" ? ["guard", "steer"] : (replyNeeds?.(reply) ?? []);
    record(at, certainty, needs, `that reply to ${name}`, ownTools);
  }
  const event = handler.get("params")[0]?.node.name;
  handler.traverse({
    AssignmentExpression(path) {
      let root = path.get("left");
      if (!isMember(root)) return;
      while (isMember(root)) root = root.get("object");
      if (event && root.node.name === event) record(path, certainty, mutate, `changing a ${name} event`, ownTools);
    },
  });
}

export function apiUses(record: RecordUse, onUnknownEvent: (at: Path, name: string) => void): Visitor {
  return {
    "MemberExpression|OptionalMemberExpression"(path) {
      recordMember(record, path, nameOf(path) ?? "", tableOf(path.get("object")));
    },
    "ObjectProperty|ObjectMethod"(path) {
      const declarator = path.parentPath.parentPath;
      const unpacks = path.parentPath.key === "id" && declarator.get("init").node;
      recordMember(record, path, nameOf(path) ?? "", unpacks ? tableOf(declarator.get("init")) : undefined);
    },
    "CallExpression|OptionalCallExpression"(call) {
      const callee = call.get("callee");
      if (!isMember(callee)) return;
      const [member, isApi] = [nameOf(callee), tableOf(callee.get("object")) === "pi"];
      const first = textOf(call.get("arguments")[0]);
      if (member === "exec" && isApi) record(call, "sure", [`exec:${first ?? ""}`], "pi.exec");
      if (member !== "on") return;
      if (first !== undefined && isEventName(first)) {
        recordHandler(record, call, first, events[first] as unknown as EventRow<unknown, object>, isApi);
      } else if (isApi && first !== undefined) onUnknownEvent(call, first);
      else if (isApi)
        for (const need of ["observe", "guard", "steer", "session"]) record(call, "possible", [need], "pi.on");
    },
  };
}
