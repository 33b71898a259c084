import type { Tool } from "../ai/types.ts";
import { underWatchdog } from "../base/watchdog.ts";

const TIME_LIMIT_MS = 5000;
/** With these, a short schema can take time without bound. */
const UNBOUNDED = /"(pattern|patternProperties|\$\w*ref|anyOf|oneOf|allOf)":/i;

/**
 * A copy of the model's arguments that fits the tool's schema, mended where the meaning is plain.
 * Otherwise throws an error, written for the model, that names each wrong field.
 */
export async function validateArguments(tool: Tool, args: unknown): Promise<Record<string, unknown>> {
  const { fitToSchema } = await import("./validate-schema.ts");
  const fit = () => fitToSchema(tool.parameters, structuredClone(args ?? {}));
  // A schema is someone else's, and its patterns run in the agent.
  const tooSlow = () =>
    new Error(`The schema of ${tool.name} took over ${TIME_LIMIT_MS / 1000} s to check these arguments.`);
  const { value, problems } = UNBOUNDED.test(JSON.stringify(tool.parameters ?? {}))
    ? underWatchdog(TIME_LIMIT_MS, fit, tooSlow)
    : fit();
  if (problems.length === 0) return value as Record<string, unknown>;
  throw new Error([`Invalid arguments for ${tool.name}:`, ...problems].join("\n- "));
}
