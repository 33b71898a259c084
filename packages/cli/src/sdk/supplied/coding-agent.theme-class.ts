import { parseColor, type TerminalColorMode } from "@earendil-works/pi-tui/dist/colors.js";
import type { Palette } from "../../ui/theme/palettes.ts";
import { Theme as OwnTheme, type ThemeOptions } from "../../ui/theme/theme.ts";

/** pi's theme, with upstream's constructor. */
export class Theme extends OwnTheme {
  constructor(
    fg: Palette,
    bg: Palette,
    mode: TerminalColorMode,
    { name = "custom", ...options }: ThemeOptions & { name?: string } = {},
  ) {
    const palette = { ...fg, ...bg };
    // A bad colour would otherwise throw in the middle of one of pi's frames.
    for (const colour of Object.values(palette)) if (colour !== "") parseColor(colour);
    super(name, palette, { ...options, mode });
  }

  /** So that pi's own themes are instances too. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof OwnTheme;
  }
}
