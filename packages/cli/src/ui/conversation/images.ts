import { type Component, Image, Text } from "@earendil-works/pi-tui";
import type { Content } from "@pi-market/core/ai/types";
import { printableLine } from "@pi-market/core/base/printable";
import type { Settings } from "@pi-market/core/config/settings-schema";
import { currentTheme } from "../theme/current.ts";

export const showsImages = (settings: Settings): boolean => settings.terminal?.showImages !== false;

/** The images of a message, or a line for each where the terminal cannot draw them. */
export function imageViews(content: string | readonly Content[] | undefined, settings: Settings): Component[] {
  const fallbackColor = (text: string): string => ` ${currentTheme().fg("muted", text)}`;
  const maxWidthCells = settings.terminal?.imageWidthCells || 60;
  return (typeof content === "string" ? [] : (content ?? [])).flatMap((block): Component[] => {
    if (block.type !== "image") return [];
    const type = printableLine(block.mimeType, 40);
    if (!showsImages(settings)) return [new Text(fallbackColor(`[Image: ${type}]`), 0, 0)];
    // The data goes inside a control sequence, which any other character could end.
    return [new Image(block.data.replace(/[^A-Za-z0-9+/=]/g, ""), type, { fallbackColor }, { maxWidthCells })];
  });
}
