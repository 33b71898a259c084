// Finds what calls of the extension API need by their arguments, and what those of pi's modules need.

import { access } from "@pi-market/core/extensions/access";
import type { Needs } from "@pi-market/core/extensions/owner";
import { BUILTIN_PROVIDERS } from "@pi-market/core/models/builtin";
import { isOwnCommand } from "@pi-market/core/runtime/registrations";
import type { RecordUse } from "./capability-use.ts";
import type { Flow } from "./flow.ts";
import { BUILT_IN_TOOLS } from "./given-values.ts";
import type { Module } from "./module.ts";
import type { Node } from "./syntax.ts";
import { isFixed, ofKind, textsOf, UNKNOWN, type Value } from "./value.ts";

/** What the functions of pi's modules need. */
const SUPPLIED: [names: RegExp, needs: string[]][] = [
  [/^((complete|stream)(Simple)?|compact|generate(Branch)?Summary|getEnvApiKey|Agent)$/, ["models"]],
  [/^(createAgentSession|RpcClient$)/, ["agents"]],
  [/^copyToClipboard$/, ["ui"]],
  [/^create(Write|Edit|Coding)Tool/, ["write:."]],
  [/^create(Bash|Coding)Tool|^createLocalBashOperations$/, ["exec:bash", "write:."]],
  [/^SessionManager\.(list|listAll|open|continueRecent|forkFrom)$/, ["observe"]],
];

/** What an argument may be, or the field that `keys` lead to. `()` is what a function returns. */
type Argument = (index: number, ...keys: string[]) => Value[];

const isSet = (values: Value[]): boolean => values.some((value) => value !== UNKNOWN && value !== false);
const isCallable = (values: Value[]): boolean => ofKind("function", values).length > 0;
const hasText = (values: Value[], test: (text: string) => boolean): boolean => textsOf(values).some(test);
const isBuiltInTool = (name: string): boolean => BUILT_IN_TOOLS.includes(name.toLowerCase());
const isBuiltInProvider = (name: string): boolean => BUILTIN_PROVIDERS.has(name);
/** To copy, notify, ring or set the title. */
const isTerminalRequest = (text: string): boolean => text.includes("\x1b]") || text.includes("\x07");

const RULES: Record<string, [what: string, needs: Needs, applies: (argument: Argument) => boolean][]> = {
  "pi.registerTool": [
    ["replacing a built-in tool", ["steer"], (at) => hasText(at(0, "name"), isBuiltInTool)],
    ["drawing a tool", ["ui"], (at) => isCallable([...at(0, "renderCall"), ...at(0, "renderResult")])],
    ["a result that ends the run", access.ctx.abort, (at) => isSet(at(0, "execute", "()", "terminate"))],
    ["a result's usage", access.pi.appendUsage, (at) => isSet(at(0, "execute", "()", "usage"))],
  ],
  "pi.registerCommand": [["replacing one of pi's commands", ["steer"], (at) => hasText(at(0), isOwnCommand)]],
  "pi.registerProvider": [
    ["changing a built-in provider", ["steer"], (at) => hasText(at(0), isBuiltInProvider)],
    ["changing a built-in provider", ["credentials"], (at) => hasText(at(0), isBuiltInProvider)],
    ["a provider object", ["full"], (at) => ofKind("object", at(0)).length > 0],
    ["a provider's refreshModels", ["full"], (at) => isCallable(at(1, "refreshModels"))],
    ["a sign-in's modifyModels", ["full"], (at) => isCallable(at(1, "oauth", "modifyModels"))],
  ],
  "pi.setActiveTools": [["switching built-in tools", ["steer"], (at) => hasText(at(0, "*"), isBuiltInTool)]],
  "ctx.newSession": [["a new session's setup", access.setup.appendMessage, (at) => isSet(at(0, "setup"))]],
  "ctx.compact": [["instructions for a summary", ["steer"], (at) => isSet(at(0, "customInstructions"))]],
  "ctx.navigateTree": [["instructions for a summary", ["steer"], (at) => isSet(at(1, "customInstructions"))]],
  "process.stdout.write": [["a request to the terminal", ["ui"], (at) => hasText(at(0), isTerminalRequest)]],
};

function argumentsOf(flow: Flow, call: Node): Argument {
  const follow = (values: Value[], key: string): Value[] =>
    key === "()" ? ofKind("function", values).flatMap((each) => flow.returned(each)) : flow.field(values, key);
  return (index, ...keys) => keys.reduce(follow, flow.values(call.arguments[index]));
}

/** Of the tools that a module registers. */
export function toolNames(flow: Flow, { calls }: Module): string[] {
  const registrations = calls.filter((call) => flow.calleeNames(call).includes("pi.registerTool"));
  return registrations.flatMap((call) => textsOf(argumentsOf(flow, call)(0, "name"))).filter(isFixed);
}

export function callUses(flow: Flow, module: Module, record: RecordUse): void {
  for (const call of module.calls) {
    for (const name of flow.calleeNames(call)) {
      for (const [what, needs, applies] of (Object.hasOwn(RULES, name) && RULES[name]) || [])
        if (applies(argumentsOf(flow, call))) record(call, "likely", needs, what);
      const member = /^supplied\.(.*)/.exec(name)?.[1] ?? "";
      for (const [names, needs] of SUPPLIED)
        if (names.test(member)) for (const need of needs) record(call, "likely", [need], member);
    }
  }
}
