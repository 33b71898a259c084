import type { Content, ImageContent, Message, Model } from "../ai/types.ts";
import { imageTypeOf } from "../files/file-kind.ts";
import { fitImage, imageBytes, noteBlock } from "./fit.ts";
import { DEFAULT_LIMITS, type ImageLimits, LARGEST_LIMITS } from "./resize.ts";

interface RequestLimits {
  count: number;
  /** Of all images, as Base64. */
  bytes: number;
  refusedTypes?: string[];
}

/** Claude takes 100 images. Gemini and Bedrock take requests of 20 MB, of which the text needs a part. */
const USUAL: RequestLimits = { count: 100, bytes: 15_000_000 };
const IMAGES_SHARE = 3 / 4;

/** Matched against a model's provider, API and address, since a user may name a provider anything. */
const STRICTER: [RegExp, Partial<RequestLimits>][] = [
  [/bedrock/, { count: 20 }],
  [/mistral/, { count: 8 }],
  [/groq/, { count: 5, bytes: 3_000_000 }],
  [/google|gemini/, { refusedTypes: ["image/gif"] }],
  [/\bx\.?ai\b/, { refusedTypes: ["image/gif", "image/webp"] }],
  [/llama/, { refusedTypes: ["image/webp"] }],
];

/** Past this many in a request, Claude refuses an image over 2,000 px, whoever serves it. */
const MANY_IMAGES = 20;
/** Old images go down to this share of a limit at once, since each time costs the provider's cache of the prompt. */
const KEPT_SHARE = 2 / 3;

const DROPPED_NOTE = noteBlock(
  "An earlier image was left out to make room for newer ones. Read or fetch it again if need be.",
);

function limitsOf({ provider, api, baseUrl, inputLimits = {} }: Model): RequestLimits {
  const names = `${provider} ${api} ${URL.parse(baseUrl)?.hostname}`.toLowerCase();
  const stricter = STRICTER.flatMap(([pattern, limits]) => (pattern.test(names) ? [limits] : []));
  const assumed: RequestLimits = Object.assign({}, USUAL, ...stricter);
  const { maxRequestBytes, images: { maxPerRequest = assumed.count, maxPerMessage = Infinity } = {} } = inputLimits;
  // A format may join several messages into one, so a message's limit holds for the request.
  const count = Math.min(maxPerRequest, maxPerMessage);
  return { ...assumed, count, bytes: maxRequestBytes ? maxRequestBytes * IMAGES_SHARE : assumed.bytes };
}

const isImage = (block: Content): block is ImageContent => block.type === "image" && Boolean(block.data);
const contentOf = ({ role, content }: Message): Content[] =>
  role !== "assistant" && Array.isArray(content) ? (content as Content[]) : [];

/** The images, grouped by the request that first carried them. */
function batchesOf(messages: Message[]): ImageContent[][] {
  const batches: ImageContent[][] = [[]];
  for (const message of messages) {
    if (message.role === "assistant") batches.push([]);
    else batches.at(-1)?.push(...contentOf(message).filter(isImage));
  }
  return batches.filter((batch) => batch.length > 0);
}

/** By limits, then by data. */
type Fitted = Map<string, Map<string, Content[]>>;

/** The last request's images, nearly all of which the next one has too. */
let lastFitted: Fitted = new Map();

async function fitOnce(image: ImageContent, limits: ImageLimits, fitted: Fitted): Promise<Content[]> {
  const key = JSON.stringify(limits);
  const content =
    lastFitted.get(key)?.get(image.data) ??
    // Unknown bytes come only from an older session or an extension's own request, and are the provider's to judge.
    (imageTypeOf(imageBytes(image)) ? await fitImage(image, limits) : undefined);
  if (content) fitted.set(key, (fitted.get(key) ?? new Map()).set(image.data, content));
  return content ?? [image];
}

/**
 * Brings a history's images within what `model` takes in one request. It replays the history a request at a time, so
 * that appending to it changes what was sent before only when a limit is reached.
 */
export async function fitRequest(messages: Message[], model: Model, signal?: AbortSignal): Promise<Message[]> {
  const { count, bytes, refusedTypes } = limitsOf(model);
  const batches = batchesOf(messages);
  const usual = Math.min(count, batches.flat().length) > MANY_IMAGES ? DEFAULT_LIMITS : LARGEST_LIMITS;
  const sides = { ...usual, ...model.inputLimits?.images?.resize };
  const kept: { content: Content[]; bytes: number }[] = [];
  const fitted: Fitted = new Map();
  let keptBytes = 0;
  let total = 0;
  const exceeds = (share: number): boolean => kept.length > count * share || keptBytes > bytes * share;

  for (const batch of batches) {
    const fresh = batch.slice(-count);
    // Images that come together are wanted together, so they share the room.
    const crowded = fresh.reduce((sum, { data }) => sum + Math.min(data.length, sides.maxBytes), 0) > bytes;
    const maxBytes = Math.min(sides.maxBytes, Math.floor(crowded ? bytes / fresh.length : bytes));
    for (const image of fresh) {
      signal?.throwIfAborted();
      const content = await fitOnce(image, { ...sides, maxBytes, refusedTypes }, fitted);
      const size = content.find(isImage)?.data.length ?? 0;
      kept.push({ content, bytes: size });
      keptBytes += size;
    }
    total += batch.length;
    if (!exceeds(1)) continue;
    while (exceeds(1) || (kept.length > fresh.length && exceeds(KEPT_SHARE))) keptBytes -= kept.shift()?.bytes ?? 0;
  }

  lastFitted = fitted;
  let at = kept.length - total;
  return messages.map((message) => {
    if (!contentOf(message).some(isImage)) return message;
    const content = contentOf(message).flatMap((block) =>
      isImage(block) ? (kept[at++]?.content ?? DROPPED_NOTE) : block,
    );
    return { ...message, content } as Message;
  });
}
