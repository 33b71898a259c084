// Finds the events that a module listens for, and what its handlers reply and change. A reply cannot wait for the user's
// yes, so one that cannot be read counts as the strongest. What each needs comes from the event table.

import { READERS } from "@pi-market/core/extensions/access";
import type { EventRow } from "@pi-market/core/extensions/events/kinds";
import { events, isEventName } from "@pi-market/core/extensions/events/table";
import type { Needs } from "@pi-market/core/extensions/owner";
import type { RecordUse } from "./capability-use.ts";
import type { Flow } from "./flow.ts";
import { type Subscription, subscriptionsOf } from "./link-calls.ts";
import type { Module } from "./module.ts";
import { isMember, type Node, nameOf, unwrap } from "./syntax.ts";
import { isFixed, namesOf, type ObjectValue, ofKind, UNKNOWN, type Value } from "./value.ts";

type Row = EventRow<unknown, object>;

const rowOf = (name: string): Row | undefined => (isEventName(name) ? (events[name] as unknown as Row) : undefined);

/** Has every field, set. */
const ANY_REPLY = new Proxy({ any: true }, { get: () => "set" });

/** An object as a row's `replyNeeds` takes it. `guess` stands for a field that is worked out at run time. */
function asReply(flow: Flow, object: ObjectValue, guess: string, depth = 0): object {
  if (object.spreads.length > 0 || object.fields.has("*")) return ANY_REPLY;
  const entries = [...object.fields.keys()].flatMap((key) => {
    const [value, ...others] = flow.field([object], key);
    if (value === undefined) return [];
    if (others.length > 0 || value === UNKNOWN) return [[key, guess]];
    if (typeof value !== "object") return [[key, value]];
    return [[key, value.kind === "object" && depth === 0 ? asReply(flow, value, guess, 1) : guess]];
  });
  return Object.fromEntries(entries);
}

/** Whether a handler begins with `if (event.toolName !== OWN) return`. */
function mindsOwnTools(flow: Flow, handler: Value, ownTools: ReadonlySet<Value>): boolean {
  const [first] = [ofKind("function", [handler])[0]?.node.body.body ?? []].flat();
  if (first?.type !== "IfStatement" || first.alternate) return false;
  const [exit] = [first.consequent.body ?? first.consequent].flat();
  if (exit?.type !== "ReturnStatement" || flow.values(exit.argument).length > 0) return false;
  const leavesOthers = ({ operator, left, right }: Node, depth: number): boolean => {
    if (depth > 20) return false;
    if (operator === "||") return leavesOthers(left, depth + 1) || leavesOthers(right, depth + 1);
    if (operator === "&&") return leavesOthers(left, depth + 1) && leavesOthers(right, depth + 1);
    if (!operator?.startsWith("!=") || nameOf(left) !== "toolName") return false;
    return flow.texts(right).every((name) => ownTools.has(name));
  };
  return leavesOthers(first.test, 0);
}

function recordReplies(flow: Flow, record: RecordUse, call: Node, subscription: Subscription, row: Row): void {
  const { event, handlers, isApi } = subscription;
  const { replyNeeds, ownTools } = row;
  if (!replyNeeds) return;
  const functions = ofKind("function", handlers);
  const replies = functions.length > 0 ? functions.flatMap((each) => flow.returned(each)) : [UNKNOWN];
  const what = `that reply to ${event}`;
  for (const object of ofKind("object", replies)) {
    // Either can need more: a shell's result that may be a success is no mere refusal.
    for (const reply of ["set", ""].map((guess) => asReply(flow, object, guess))) {
      const certainty = isApi && reply !== ANY_REPLY ? "sure" : "likely";
      if (Object.keys(reply).length > 0) record(object.node ?? call, certainty, replyNeeds(reply), what, ownTools);
    }
  }
  const isUnread = (value: Value): boolean => value === UNKNOWN || namesOf([value]).some((name) => name !== "result");
  if (replies.some(isUnread)) record(call, "likely", replyNeeds(ANY_REPLY), what, ownTools);
}

function recordSubscription(
  flow: Flow,
  record: RecordUse,
  call: Node,
  subscription: Subscription,
  tools: ReadonlySet<Value>,
): void {
  const { event, handlers, isApi } = subscription;
  const row = rowOf(event);
  if (!row) {
    record(call, "likely", READERS, "pi.on");
    for (const need of ["guard", "steer", "session"]) record(call, "possible", [need], "pi.on");
    const replies = ofKind("function", handlers).flatMap((each) => flow.returned(each));
    if (ofKind("object", replies).length > 0) record(call, "likely", ["steer"], "a reply to some event");
    return;
  }
  if (row.ownTools && handlers.length > 0 && handlers.every((handler) => mindsOwnTools(flow, handler, tools))) {
    recordReplies(flow, record, call, subscription, { ...row, replyNeeds: row.ownReplyNeeds, ownTools: false });
    return;
  }
  // To listen at a gate is not yet to guard it.
  const listen: Needs = row.listen.toSorted((a, b) => Number(b === "observe") - Number(a === "observe"));
  record(call, isApi ? "sure" : "likely", listen, `pi.on("${event}")`, row.ownTools);
  record(call, "possible", row.mutate ?? [], event);
  if (row.kind === "gate") record(call, "possible", ["guard", "steer"], event);
  if (row.shown) record(call, "possible", READERS, event);
  recordReplies(flow, record, call, subscription, row);
  // A guard can also block by throwing.
  const throws = ofKind("function", handlers).some(({ node }) => node.scope.module.throwers.has(node));
  if (row.guards && throws) record(call, "likely", row.guards, `throwing at ${event}`);
}

const CHANGES_LIST = /^(push|unshift|splice|pop|shift)$/;

function recordChange(flow: Flow, record: RecordUse, at: Node, changed: Node | undefined): void {
  for (const name of namesOf(flow.values(changed))) {
    const event = /^event:(\w+)/.exec(name)?.[1] ?? "";
    const { mutate = [], ownTools } = rowOf(event) ?? {};
    record(at, "sure", mutate, `changing a ${event} event`, ownTools);
  }
}

/** `tools` has the names of those that the package registers. */
export function eventUses(
  flow: Flow,
  module: Module,
  record: RecordUse,
  tools: ReadonlySet<Value>,
  onUnknown: (at: Node, name: string) => void,
) {
  for (const call of module.calls) {
    for (const subscription of subscriptionsOf(flow, call)) {
      const { event } = subscription;
      if (isFixed(event) && !isEventName(event)) onUnknown(call, event);
      else recordSubscription(flow, record, call, subscription, tools);
    }
    const callee = unwrap(call.callee);
    if (isMember(callee) && CHANGES_LIST.test(nameOf(callee) ?? "")) recordChange(flow, record, call, callee.object);
    if (flow.calleeNames(call).includes("Object.assign")) recordChange(flow, record, call, call.arguments[0]);
  }
  for (const change of module.changes) {
    const target = unwrap(change.left ?? change.argument);
    if (isMember(target)) recordChange(flow, record, change, target.object);
  }
}
