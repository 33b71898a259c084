// The decoder needs threads, which a confined process cannot start, so the host decodes for it.
import type { Encoder, ImageLimits } from "./resize.ts";

/** Global, since the confined program and the supplied modules are bundled apart. */
const SLOT = Symbol.for("pi-market.hostEncoder");

export const hostEncoder = (): Encoder | undefined => Reflect.get(globalThis, SLOT);

/** In the confined process. */
export function useHostEncoder(encode: Encoder): void {
  let last: Promise<unknown> = Promise.resolve();
  const inTurn: Encoder = (bytes, limits) => {
    const result = last.then(() => encode(bytes, limits));
    last = result.catch(() => {});
    return result;
  };
  Reflect.set(globalThis, SLOT, inTurn);
}

/** In the host, for one process. It takes one image at a time, and trusts neither that nor the limits. */
export function serveEncoder(): Encoder {
  let busy = false;
  return async (bytes, { maxWidth, maxHeight, maxBytes, jpegQuality, asPng }) => {
    if (busy || !Buffer.isBuffer(bytes)) throw new Error("pi takes the bytes of one image at a time");
    busy = true;
    try {
      const [{ inspectImage }, { encode }] = await Promise.all([import("./inspect.ts"), import("./encode.ts")]);
      // The decoder knows further formats, and those can name files.
      inspectImage(bytes, "The image");
      const limits: ImageLimits = {
        maxWidth: Number(maxWidth),
        maxHeight: Number(maxHeight),
        maxBytes: Number(maxBytes),
        jpegQuality: Number(jpegQuality),
        asPng: asPng === true,
      };
      return await encode(bytes, limits);
    } finally {
      busy = false;
    }
  };
}
