// The only user of the image library, which works on threads of its own. The bundle has its WebAssembly build.
import sharp from "sharp";
import { MAX_PIXELS } from "./inspect.ts";
import type { ImageLimits, ResizedImage } from "./resize.ts";

/** PNG keeps text sharp. Past this much Base64 the picture is more of a photograph, which JPEG holds in far less. */
const MAX_PNG_BYTES = 2_000_000;
const SHRINK = 0.75;

// No image is asked for twice.
sharp.cache(false);

/** The first frame, upright and within `limits`, as a PNG or a JPEG. */
export async function encode(bytes: Buffer, limits: ImageLimits): Promise<ResizedImage> {
  // Cameras write files that draw a warning and look right.
  const source = sharp(bytes, { autoOrient: true, failOn: "error", limitInputPixels: MAX_PIXELS });
  const { format, autoOrient: original } = await source.metadata();
  const sizeAt = (scale: number) => ({
    width: Math.max(1, Math.round(original.width * scale)),
    height: Math.max(1, Math.round(original.height * scale)),
  });
  let scale = Math.min(1, limits.maxWidth / original.width, limits.maxHeight / original.height);
  // Decoded once, however many encodings are tried.
  const scaled = source.resize({ ...sizeAt(scale), fit: "fill" });
  const { data: pixels, info } = await scaled.raw().toBuffer({ resolveWithObject: true });
  const raw = { width: info.width, height: info.height, channels: info.channels };

  for (let tryPng = limits.asPng || format !== "jpeg"; ; tryPng = limits.asPng ?? false) {
    const size = sizeAt(scale);
    const image = sharp(pixels, { raw }).resize({ ...size, fit: "fill" });
    const output = tryPng ? image.png() : image.flatten({ background: "white" }).jpeg({ quality: limits.jpegQuality });
    const data = (await output.toBuffer()).toString("base64");
    if (data.length <= (tryPng && !limits.asPng ? Math.min(limits.maxBytes, MAX_PNG_BYTES) : limits.maxBytes)) {
      const mimeType = tryPng ? "image/png" : "image/jpeg";
      return {
        data,
        mimeType,
        originalWidth: original.width,
        originalHeight: original.height,
        ...size,
        wasResized: true,
      };
    }
    if (tryPng && !limits.asPng) continue;
    if (size.width * size.height === 1) throw new Error(`no copy of it fits in ${limits.maxBytes} bytes`);
    scale *= SHRINK;
  }
}
