// Finds a module's uses of the network and of variables, and what of Node no capability gives.

import type { RecordUse } from "./capability-use.ts";
import type { Flow } from "./flow.ts";
import type { Module } from "./module.ts";
import { isMember, type Node, nameOf, unwrap } from "./syntax.ts";
import { fixedStart, isFixed, namesOf, type Value } from "./value.ts";

/** Every confined process has these. */
const ALWAYS_SET = /^(HOME|TMPDIR|PWD|LANG|LC_[A-Z]+|TZ|LD_LIBRARY_PATH)$/;

const DIALS = /^(fetch|WebSocket|EventSource|ws(\.WebSocket)?|https?\.(get|request))$/;
const BY_CALL: [names: RegExp, need: string][] = [
  [/^(net|tls|http2)\.(connect|createConnection)$/, "net:"],
  [/^(net|tls|https?|http2)\.createServer$/, "listen"],
  [/^(worker_threads\.Worker|cluster\.fork|dgram\.createSocket|sqlite\.DatabaseSync|process\.dlopen)$/, "full"],
];

/** The grants that reach the host of an address. */
function hostNeeds(address: Value): string[] {
  const text = typeof address !== "string" ? "" : isFixed(address) ? `${address}/` : fixedStart(address);
  const url = /^(https?|wss?):\/\/[^/?#\s]+[/?#]/.test(text) && URL.parse(text);
  if (!url) return ["net:"];
  return [`net:${url.host}`, `net:${url.hostname}:${url.port || (/^(https|wss):/.test(text) ? 443 : 80)}`];
}

function recordProvider(flow: Flow, record: RecordUse, call: Node): void {
  const config = flow.values(call.arguments.at(-1));
  for (const address of flow.field(config, "baseUrl"))
    record(call, "likely", hostNeeds(address), "a provider's baseUrl");
  for (const value of [...flow.field(config, "apiKey"), ...flow.field(flow.field(config, "headers"), "*")]) {
    const variable = typeof value === "string" && /^\$\{?([A-Za-z_]\w*)/.exec(value)?.[1];
    if (variable) record(call, "sure", [`env:${variable}`], `a provider's $${variable}`);
  }
}

function recordVariables(flow: Flow, module: Module, record: RecordUse): void {
  const recordName = (at: Node, name: string): void => {
    if (!isFixed(name)) record(at, "likely", ["env:"], "process.env");
    else if (!ALWAYS_SET.test(name)) record(at, "sure", [`env:${name}`], `process.env.${name}`);
  };
  const isEnvironment = (node: Node | undefined): boolean => namesOf(flow.values(node)).includes("process.env");
  for (const member of module.members) {
    const { object, property, parent } = member;
    if (nameOf(member) === "env" && !isMember(parent) && isEnvironment(member))
      record(member, "possible", ["env:"], "process.env");
    const isSet = parent?.type === "AssignmentExpression" && parent.left === member;
    const mayBeVariable = nameOf(unwrap(object)) === "env" || /^[A-Z][A-Z\d_]+$/.test(nameOf(member) ?? "");
    if (isSet || parent?.operator === "delete" || !mayBeVariable || !isEnvironment(object)) continue;
    for (const name of member.computed ? flow.texts(property) : [property.name]) recordName(member, name);
  }
  for (const property of module.properties) {
    const pattern = property.parent;
    if (pattern?.type === "ObjectPattern" && isEnvironment(pattern.parent?.init))
      recordName(property, nameOf(property) ?? "");
  }
}

export function systemUses(flow: Flow, module: Module, record: RecordUse): void {
  recordVariables(flow, module, record);
  for (const call of module.calls) {
    for (const name of flow.calleeNames(call)) {
      if (name === "pi.registerProvider") recordProvider(flow, record, call);
      if (DIALS.test(name))
        for (const address of flow.texts(call.arguments[0])) record(call, "sure", hostNeeds(address), name);
      for (const [names, need] of BY_CALL) if (names.test(name)) record(call, "sure", [need], name);
    }
  }
}
