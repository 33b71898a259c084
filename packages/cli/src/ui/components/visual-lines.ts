import { Text } from "@earendil-works/pi-tui";

/** Wraps styled text, and keeps at most `rows` rows of the screen. */
export function truncateToVisualLines(
  text: string,
  rows: number,
  width: number,
  paddingX = 0,
  keep: "start" | "end" = "end",
): { visualLines: readonly string[]; skippedCount: number } {
  const lines = new Text(text, paddingX, 0).render(width);
  const skippedCount = Math.max(0, lines.length - Math.max(0, rows));
  return {
    visualLines: keep === "end" ? lines.slice(skippedCount) : lines.slice(0, lines.length - skippedCount),
    skippedCount,
  };
}
