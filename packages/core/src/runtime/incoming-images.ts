import type { Content } from "../ai/types.ts";
import type { Session } from "./session.ts";

/** Scales images as they enter the conversation, so that the session stores what was sent and never scales it again. */
export async function fitIncomingImages(
  { settings, options, runner, selection }: Pick<Session, "settings" | "options" | "runner" | "selection">,
  content: Content[],
): Promise<Content[]> {
  const [{ fitImage }, limits] = await Promise.all([import("../images/fit.ts"), import("../images/resize.ts")]);
  const usual = settings.images?.autoResize === false ? limits.LARGEST_LIMITS : limits.DEFAULT_LIMITS;
  const wanted = { ...usual, ...selection.model?.inputLimits?.images?.resize };
  const warn = (message: string): void => options.report({ level: "warning", message });
  const fitted: Content[] = [];
  for (const block of content) {
    // What an abort leaves unscaled is fitted to the request that carries it.
    fitted.push(...(block.type === "image" && !runner.signal?.aborted ? await fitImage(block, wanted, warn) : [block]));
  }
  return fitted;
}
