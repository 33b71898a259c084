import { messageOf, PiError } from "../base/errors.ts";
import { hostEncoder } from "./host-encoder.ts";
import { inspectImage } from "./inspect.ts";

export interface ImageLimits {
  maxWidth: number;
  maxHeight: number;
  /** Of the Base64 text. */
  maxBytes: number;
  jpegQuality: number;
  /** Types to convert. The result is always a PNG or a JPEG. */
  refusedTypes?: readonly string[];
  /** The result is a PNG, even of a photograph. */
  asPng?: boolean;
}

export interface ResizedImage {
  data: string;
  mimeType: string;
  /** Upright, as are the other three. */
  originalWidth: number;
  originalHeight: number;
  width: number;
  height: number;
  /** Whether `data` is another image than the one given. */
  wasResized: boolean;
}

export type Encoder = (bytes: Buffer, limits: ImageLimits) => Promise<ResizedImage>;

/** Claude takes 2,000 px a side in a request with many images, and 5 MB of Base64. */
export const DEFAULT_LIMITS: ImageLimits = { maxWidth: 2000, maxHeight: 2000, maxBytes: 5_000_000, jpegQuality: 80 };

/** The limits of an image that is to be changed only where a provider would refuse it. */
export const LARGEST_LIMITS: ImageLimits = { ...DEFAULT_LIMITS, maxWidth: 8000, maxHeight: 8000 };

/** Returns the image as it is where it is within `limits`, and else an upright, scaled copy. Errors call it `name`. */
export async function resizeImage(bytes: Buffer, limits: ImageLimits, name = "The image"): Promise<ResizedImage> {
  const { mimeType, size, rotated, animated } = inspectImage(bytes, name);
  const fits = size && size.width <= limits.maxWidth && size.height <= limits.maxHeight;
  const isRefused = limits.asPng ? mimeType !== "image/png" : limits.refusedTypes?.includes(mimeType);
  const usable = !rotated && !animated && !isRefused;
  if (fits && usable && Math.ceil(bytes.length / 3) * 4 <= limits.maxBytes) {
    const original = { originalWidth: size.width, originalHeight: size.height };
    return { data: bytes.toString("base64"), mimeType, ...original, ...size, wasResized: false };
  }
  const encode = hostEncoder() ?? (await import("./encode.ts")).encode;
  return encode(bytes, limits).catch((cause: unknown) => {
    const [reason] = messageOf(cause).split("\n");
    throw new PiError("FILE_INVALID", `${name} is damaged (${reason})`, "Save or download it again.", { cause });
  });
}

/** Throws for an image that is too large, or is found damaged at little cost. */
export async function checkImage(bytes: Buffer, name: string): Promise<void> {
  if (!inspectImage(bytes, name).size) await resizeImage(bytes, { ...DEFAULT_LIMITS, maxWidth: 64 }, name);
}
