// Runs each tool call in an environment that follows the policy, or outside it where the user has agreed.
import {
  type BuiltinSessionHost,
  type ExtensionAPI,
  type ExtensionContext,
  fromHome,
  type ModelKeys,
  once,
  readSystemPolicy,
  realTarget,
  resolveUserPath,
  sandboxBackend,
  type ToolDefinition,
  type ToolEnvironment,
  withToolEnvironment,
} from "@pi-market/core";
import { TOOLS } from "../bash/grant.ts";
import type { HeldShell } from "../bash/shell.ts";
import { forbidsOutside } from "../policy/bounds.ts";
import { createPolicy, type Policy, settingsInForce } from "../policy/policy.ts";
import { covers, ruleAt } from "../policy/rule.ts";
import { savedPathsIn } from "../policy/temporary.ts";
import { withheldVariables } from "../policy/variables.ts";
import { withNotes } from "./command-notes.ts";
import { fileChecks, refusalAt } from "./file-checks.ts";
import { adviceFor, askToLeave, OUTSIDE } from "./outside.ts";

type Execute = ToolDefinition["execute"];

const WRITERS = ["bash", "write", "edit"];
const SHARED_MS = 1000;
const MAX_SAVED = 200;

interface Limits {
  keys: ModelKeys;
  policy(): Policy;
}

export interface HeldCalls {
  run(tool: ToolDefinition, hasWayOut: boolean, ...args: Parameters<Execute>): ReturnType<Execute>;
  prepareShell(): Promise<void>;
  dispose(): Promise<void>;
}

/** With that one path open, and for a search all that is in it. A link that is swapped meanwhile gains nothing. */
function withPathOpen(policy: Policy, path: string, access: "read" | "write"): Policy {
  const others = policy.rules.filter((rule) => !covers(path, rule.path));
  return { ...policy, rules: [...others, { path, access, isNamed: true }] };
}

/** An extension's `bash` may start its commands by itself, or on another machine. The footer must not claim those. */
async function warnIfShellUnused(
  environment: ToolEnvironment,
  { mode, ui }: ExtensionContext,
  run: (environment: ToolEnvironment) => ReturnType<Execute>,
): ReturnType<Execute> {
  let wasUsed = false;
  function shell(...args: Parameters<ToolEnvironment["shell"]>) {
    wasUsed = true;
    return environment.shell(...args);
  }
  const result = await run({ ...environment, shell });
  if (!wasUsed && mode === "tui")
    ui.setStatus("builtin:sandbox:bash", ui.theme.fg("warning", "an extension's bash is not held"));
  return result;
}

export function holdCalls(pi: ExtensionAPI, host: BuiltinSessionHost): HeldCalls {
  const settings = pi.getSettings();
  const layers = readSystemPolicy();
  const closedBy = forbidsOutside(layers);
  // Afresh for each call, since a link may have moved.
  const inForce = (keys: ModelKeys) => settingsInForce(host.rootLocations, settings.sandbox ?? {}, layers, { keys });
  let shell: Promise<HeldShell> | undefined;
  const heldShell = (): Promise<HeldShell> =>
    (shell ??= import("../bash/shell.ts").then(({ createHeldShell }) => createHeldShell(pi, host)));
  const saved = new Set<string>();
  let isDisposed = false;
  const logRefusal = (target: string): void => host.logActivity(TOOLS, { kind: "refused", target });
  const isHeld = async (): Promise<boolean> => (await sandboxBackend(host.locations, settings)).backend !== undefined;

  let globalCode: string[] | undefined;
  // A failure is not kept: the user may be in the midst of editing their settings.
  const findGlobalCode = async (): Promise<string[]> => (globalCode ??= await host.globalCode());
  const policyFor = (keys: ModelKeys): Policy =>
    createPolicy(host.rootLocations, inForce(keys), {
      child: host.locations,
      keys,
      globalCode,
      skillFiles: host.skillFiles(),
      savedPaths: [...saved],
    });

  let recent: { since: number; limits: Promise<Limits> } | undefined;
  /** Making the list takes longer than reading a file, so calls that follow each other closely share one. */
  function limitsFor(name: string): Promise<Limits> {
    const since = performance.now();
    if (!recent || WRITERS.includes(name) || since - recent.since > SHARED_MS) {
      // Most tools of extensions never ask for the policy.
      const facts = Promise.all([host.modelKeys(), findGlobalCode()]);
      recent = { since, limits: facts.then(([keys]) => ({ keys, policy: once(() => policyFor(keys)) })) };
    }
    return recent.limits;
  }

  function environmentFor({ policy, keys }: Limits, advice: string, ctx: ExtensionContext): ToolEnvironment {
    const withheld = once(() => withheldVariables(keys, inForce(keys)));
    return {
      ...fileChecks(() => policy().rules, advice, logRefusal),
      variables: (env) => Object.fromEntries(Object.entries(env).filter(([name]) => !withheld().includes(name))),
      shell: ({ shellPath }) => ({
        async exec(...args) {
          const operations = (await heldShell()).operations({ policy: policy(), shellPath, advice, ctx });
          const limits = { rules: policy().rules, withheld: withheld(), isHeld, advice, onRefused: logRefusal };
          return withNotes(operations, limits).exec(...args);
        },
      }),
    };
  }

  /** Only from an extension's or a server's tool: the model could have one of pi's own say anything. */
  function noteSaved(result: Awaited<ReturnType<Execute>>): typeof result {
    const parts = Array.isArray(result?.content) ? result.content : [];
    for (const path of parts.flatMap((part) => (part?.type === "text" ? savedPathsIn(String(part.text)) : []))) {
      saved.add(path);
      recent = undefined;
    }
    for (const path of saved) if (saved.size > MAX_SAVED) saved.delete(path);
    return result;
  }

  return {
    async run(tool, hasWayOut, id, given, signal, onUpdate, ctx) {
      const { [OUTSIDE]: wantsOut, ...rest } = given as Record<string, unknown>;
      const limits = await limitsFor(tool.name);
      const runIn = (environment: ToolEnvironment | undefined, input: object) =>
        withToolEnvironment(environment, () => tool.execute(id, input as typeof given, signal, onUpdate, ctx));
      const held = (own = limits) => environmentFor(own, adviceFor(hasWayOut && !closedBy), ctx);
      if (tool.name === "bash" && wantsOut !== true)
        return warnIfShellUnused(held(), ctx, (environment) => runIn(environment, hasWayOut ? rest : given));
      if (!hasWayOut) return noteSaved(await runIn(held(), given));
      if (wantsOut !== true) return runIn(held(), rest);

      // What the user is shown is what runs, whoever else holds the arguments.
      const input = structuredClone(rest);
      const { name } = tool;
      if (name === "bash") {
        await askToLeave(host, { name, input, closedBy }, ctx, signal);
        return runIn(undefined, input);
      }
      const path = realTarget(resolveUserPath(ctx.cwd, String(input.path || ".")));
      const use = name === "write" || name === "edit" ? "write" : "read";
      const { rules } = limits.policy();
      if (name === "write" && ruleAt(rules, path).redact)
        throw new Error(`${fromHome(path)} has parts that are hidden from you, and a write would lose them. Use edit.`);
      const hidesSome = rules.some((rule) => covers(path, rule.path) && (rule.access === "none" || rule.redact));
      if (!refusalAt(rules, path, use) && !hidesSome) return runIn(held(), input);
      await askToLeave(host, { name, input, path, closedBy }, ctx, signal);
      return runIn(held({ ...limits, policy: once(() => withPathOpen(limits.policy(), path, use)) }), input);
    },
    async prepareShell() {
      if (isDisposed) return;
      const [held, { policy }] = await Promise.all([heldShell(), limitsFor("bash")]);
      await held.prepare(policy());
    },
    async dispose() {
      isDisposed = true;
      await (await shell)?.dispose();
    },
  };
}
