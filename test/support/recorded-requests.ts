// Holds one conversation with pi and with upstream, and lists how their requests differ.
import type { TestContext } from "vitest";
import { expect } from "vitest";
import { type ModelRequest, type ModelServer, type Step, startModelServer } from "../peers/model-server.ts";
import { startPeer, upstream } from "../peers/upstream.ts";
import { call } from "./agent.ts";
import { outcomeOf, User } from "./user.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

const SCRIPT: Step[] = [
  { thinking: "The notes will say.", text: "Reading.", ...call("look", { at: "notes" }) },
  { thinking: "They do.", text: "It is red." },
  "Yes.",
  "Still red.",
];

/** Each program has its own words for its own tools, so both are given this one. */
const TOOL = `export default (pi) => {
  pi.on("before_agent_start", () => ({ systemPrompt: "Be brief." }));
  pi.registerTool({
    name: "look", label: "look", description: "Looks at something",
    parameters: { type: "object", properties: { at: { type: "string" }, zoom: { type: "number" } }, required: ["at"] },
    execute: async () => ({
      content: [{ type: "text", text: "A pixel." }, { type: "image", mimeType: "image/png", data: "${PIXEL}" }],
    }),
  });
};`;

/** Points a user at the stand-in, and returns the arguments and variables that choose the model. */
export type Setup = (user: User, server: ModelServer) => { args?: string[]; env?: Record<string, string> };

/** Three prompts, the last after a resume, with thinking, a tool call and an image: four requests from each. */
export async function recordBoth(
  context: TestContext,
  setup: Setup,
): Promise<Record<"ours" | "theirs", ModelRequest[]>> {
  const peer = await upstream(context);
  async function record(
    start: (user: User, args: string[], env?: Record<string, string>) => ReturnType<User["start"]>,
  ) {
    const user = new User({ "look.js": TOOL });
    const server = await startModelServer(SCRIPT);
    const { args = [], env } = setup(user, server);
    const common = [...args, "-e", "./look.js", "--no-builtin-tools", "--thinking", "medium", "-p"];
    for (const prompts of [
      ["What colour?", "Sure?"],
      ["-c", "And now?"],
    ]) {
      const child = start(user, [...common, ...prompts], env);
      child.stdin.end();
      const { code, stderr } = await outcomeOf(child);
      expect(code, stderr).toBe(0);
    }
    expect(server.rejected).toEqual([]);
    expect(server.requests).toHaveLength(SCRIPT.length);
    return server.requests;
  }
  const [ours, theirs] = await Promise.all([
    record((user, args, env) => user.start(args, { env })),
    record((user, args, env) => startPeer(peer, user, args, { env })),
  ]);
  return { ours, theirs };
}

/** What differs between any two runs: ports, lengths, dates and sessions' ids. */
function comparable({ path, headers, body }: ModelRequest): any {
  const { host: _, "content-length": __, ...rest } = headers;
  const text = JSON.stringify({ path, headers: rest, body });
  return JSON.parse(text.replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, "UUID"));
}

function* differing(ours: any, theirs: any, path: string): Generator<string> {
  const nested = (value: unknown) => typeof value === "object" && value !== null;
  if (nested(ours) && nested(theirs)) {
    for (const key of new Set([...Object.keys(ours), ...Object.keys(theirs)]))
      yield* differing(ours[key], theirs[key], Array.isArray(ours) ? `${path}[]` : `${path}.${key}`);
  } else if (ours !== theirs) yield `${path.slice(1)}: ${JSON.stringify(ours)} / ${JSON.stringify(theirs)}`;
}

/**
 * A difference and why it stays. A pattern is matched against lines such as `body.tools[].strict: OURS / THEIRS`. For a
 * difference in shape, a function gives upstream's body our shape, so that the rest can still be compared.
 */
export type Allowed = [difference: RegExp | ((theirBody: any) => void), reason: string];

/** Each difference that is not allowed, and each reason that no difference needs. */
export function compare({ ours, theirs }: Record<"ours" | "theirs", ModelRequest[]>, allowed: Allowed[]) {
  const used = new Set<Allowed>();
  const unexplained = new Set<string>();
  for (const [at, request] of ours.entries()) {
    const other = comparable(theirs[at]!);
    for (const row of allowed) {
      const before = JSON.stringify(other);
      if (typeof row[0] === "function") row[0](other.body);
      if (JSON.stringify(other) !== before) used.add(row);
    }
    for (const line of differing(comparable(request), other, "")) {
      const row = allowed.find(([pattern]) => pattern instanceof RegExp && pattern.test(line));
      if (row) used.add(row);
      else unexplained.add(line);
    }
  }
  return { unexplained: [...unexplained], unused: allowed.filter((row) => !used.has(row)).map(([, reason]) => reason) };
}
