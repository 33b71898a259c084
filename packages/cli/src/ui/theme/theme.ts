// The colour module alone: print mode needs a theme, and not the rest of the terminal library.
import {
  backgroundAnsi,
  type Color,
  colorToOklch,
  colorToRgb,
  foregroundAnsi,
  indexedColor,
  parseColor,
  styleTextWithAnsi,
  type TerminalColorMode,
  type TextAttributes,
} from "@earendil-works/pi-tui/dist/colors.js";
import type { Theme as ExtensionTheme } from "@pi-market/core/extensions/types/ui";
import type { Palette } from "./palettes.ts";

/** The first 16 are the user's own, and can be anything. */
const FIXED = Array.from({ length: 240 }, (_, at) => colorToRgb(indexedColor(16 + at)));

/** The nearest of the 256 colours. The terminal library passes over the greys, and so turns slate into navy. */
function nearestIndexed(colour: Color): Color {
  if (colour.kind === "indexed") return colour;
  const wanted = colorToRgb(colour);
  const distances = FIXED.map(({ r, g, b }) => Math.hypot(r - wanted.r, g - wanted.g, b - wanted.b));
  return indexedColor(16 + distances.indexOf(Math.min(...distances)));
}

const colorMode = (): TerminalColorMode =>
  /^(truecolor|24bit)$/.test(process.env.COLORTERM ?? "") ? "truecolor" : "256color";
const codeOf = (colour: Color, toAnsi: typeof foregroundAnsi, mode: TerminalColorMode): string =>
  toAnsi(mode === "truecolor" ? colour : nearestIndexed(colour), mode);
const attribute = (on: number, off: number, text: string): string => `\x1b[${on}m${text}\x1b[${off}m`;

export interface ThemeOptions {
  sourcePath?: string;
  appearance?: "dark" | "light";
  /** By default the terminal's. */
  mode?: TerminalColorMode;
  /** Roles that are drawn faint. */
  dim?: readonly string[];
}

export class Theme implements ExtensionTheme {
  readonly name: string;
  readonly sourcePath: string | undefined;
  /** The background that it was made for. */
  readonly appearance: "dark" | "light";
  readonly #palette: Palette;
  readonly #options: ThemeOptions;
  readonly #codes = new Map<string, string>();

  constructor(name: string, palette: Palette, options: ThemeOptions = {}) {
    this.name = name;
    this.sourcePath = options.sourcePath;
    this.#palette = palette;
    this.#options = options;
    const panel = palette.userMessageBg;
    this.appearance = options.appearance ?? (panel && colorToOklch(parseColor(panel)).l > 0.5 ? "light" : "dark");
  }

  /** The terminal's own colours are taken to be black and white. */
  get colors(): Readonly<Record<string, Color>> {
    const own = (role: string): string => (role.endsWith("Bg") === (this.appearance === "dark") ? "#000" : "#fff");
    const entries = Object.entries(this.#palette);
    return Object.fromEntries(entries.map(([role, colour]) => [role, parseColor(colour === "" ? own(role) : colour)]));
  }

  getColorMode(): TerminalColorMode {
    return this.#options.mode ?? colorMode();
  }

  style(
    text: string,
    { fg, bg, ...attributes }: TextAttributes & { fg?: string | Color; bg?: string | Color },
  ): string {
    const code = (colour: string | Color | undefined, toAnsi: typeof foregroundAnsi): string | undefined => {
      if (!colour || process.env.NO_COLOR) return undefined;
      return typeof colour === "string" ? this.#code(colour, toAnsi) : codeOf(colour, toAnsi, this.getColorMode());
    };
    return styleTextWithAnsi(text, code(fg, foregroundAnsi), code(bg, backgroundAnsi), attributes);
  }

  getThinkingBorderColor(level: string): (text: string) => string {
    return (text) => this.fg(`thinking${level.charAt(0).toUpperCase()}${level.slice(1)}`, text);
  }

  getBashModeBorderColor(): (text: string) => string {
    return (text) => this.fg("bashMode", text);
  }

  /** Empty for the terminal's own colour, for an unknown role, and under `NO_COLOR`. */
  #code(role: string, toAnsi: typeof foregroundAnsi): string {
    const key = `${toAnsi === foregroundAnsi}:${role}`;
    const colour = this.#palette[role] ?? "";
    if (!this.#codes.has(key)) {
      this.#codes.set(
        key,
        colour === "" || process.env.NO_COLOR ? "" : codeOf(parseColor(colour), toAnsi, this.getColorMode()),
      );
    }
    return this.#codes.get(key) ?? "";
  }

  getFgAnsi(role: string): string {
    return this.#code(role, foregroundAnsi) + (this.#options.dim?.includes(role) ? "\x1b[2m" : "");
  }

  getBgAnsi(role: string): string {
    return this.#code(role, backgroundAnsi);
  }

  fg(role: string, text: string): string {
    const code = this.getFgAnsi(role);
    return code ? `${code}${text}\x1b[${this.#options.dim?.includes(role) ? "22;39" : "39"}m` : text;
  }

  bg(role: string, text: string): string {
    const code = this.getBgAnsi(role);
    return code ? `${code}${text}\x1b[49m` : text;
  }

  bold(text: string): string {
    return attribute(1, 22, text);
  }

  italic(text: string): string {
    return attribute(3, 23, text);
  }

  underline(text: string): string {
    return attribute(4, 24, text);
  }

  inverse(text: string): string {
    return attribute(7, 27, text);
  }

  strikethrough(text: string): string {
    return attribute(9, 29, text);
  }
}
