import { open } from "node:fs/promises";
import { imageTypeOf } from "@pi-market/core/files/file-kind";
import { scaleNote } from "@pi-market/core/images/fit";
import {
  type ImageLimits,
  LARGEST_LIMITS,
  type ResizedImage,
  resizeImage as resize,
} from "@pi-market/core/images/resize";

/** `null` where the image cannot be read or made to fit. Its bytes decide its type. */
export async function resizeImage(
  bytes: Uint8Array,
  _mimeType: string,
  { maxWidth = 2000, maxHeight = 2000, maxBytes = 4.5 * 1024 ** 2, jpegQuality = 80 }: Partial<ImageLimits> = {},
): Promise<ResizedImage | null> {
  return resize(Buffer.from(bytes), { maxWidth, maxHeight, maxBytes, jpegQuality }).catch(() => null);
}

export function formatDimensionNote(image: ResizedImage): string | undefined {
  const note = scaleNote(image);
  return note && `[${note}]`;
}

/** `null` where the image cannot be read. */
export async function convertToPng(data: string, mimeType: string): Promise<{ data: string; mimeType: string } | null> {
  if (mimeType === "image/png") return { data, mimeType };
  const bytes = Buffer.from(data, "base64");
  const limits = { ...LARGEST_LIMITS, maxBytes: Number.MAX_SAFE_INTEGER, asPng: true };
  const png = await resize(bytes, limits).catch(() => null);
  return png && { data: png.data, mimeType: png.mimeType };
}

export async function detectSupportedImageMimeTypeFromFile(path: string): Promise<string | null> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(4096)).finally(() => file.close());
  return imageTypeOf(buffer.subarray(0, bytesRead)) ?? null;
}
