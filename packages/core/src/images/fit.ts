import type { Content, ImageContent } from "../ai/types.ts";
import { messageOf } from "../base/errors.ts";
import { type ImageLimits, type ResizedImage, resizeImage } from "./resize.ts";

export const imageBytes = ({ data }: ImageContent): Buffer => Buffer.from(data.replace(/^data:[^,]*,/, ""), "base64");

export const noteBlock = (text: string): Content => ({ type: "text", text: `[${text}]` });

export function scaleNote({ originalWidth, originalHeight, width, height }: ResizedImage): string | undefined {
  if (width === originalWidth && height === originalHeight) return undefined;
  const factor = Number((Math.max(originalWidth, originalHeight) / Math.max(width, height)).toFixed(3));
  const sizes = `from ${originalWidth}x${originalHeight} to ${width}x${height}`;
  return `The image was scaled ${sizes}. Multiply coordinates by ${factor} for the original.`;
}

/**
 * What the model gets for one image: itself under its true type, a scaled copy and a note of the original's size, or a
 * note of why it is left out. Every image that reaches a model comes through here.
 */
export async function fitImage(
  image: ImageContent,
  limits: ImageLimits,
  onLeftOut?: (reason: string) => void,
): Promise<Content[]> {
  try {
    const resized = await resizeImage(imageBytes(image), limits);
    const { data, mimeType } = resized;
    const fitted = data === image.data && mimeType === image.mimeType ? image : { ...image, data, mimeType };
    const note = scaleNote(resized);
    return note ? [fitted, noteBlock(note)] : [fitted];
  } catch (error) {
    const reason = `${messageOf(error)}, so it was left out`;
    onLeftOut?.(reason);
    return [noteBlock(`${reason}.`)];
  }
}
