// What the terminal and a confined process say to each other about a component, which stays in that process.
import type { AutocompleteProvider, EditorComponent, KeybindingsConfig } from "@earendil-works/pi-tui";
import type { FooterData } from "@pi-market/core/extensions/types/ui";
import type { Theme } from "../theme/theme.ts";

/** Far more than a screen shows. Each line is measured by the agent. */
export const MAX_LINES = 5000;
export const MAX_LINE_LENGTH = 20_000;

/** All that a confined process learns of the terminal. */
export interface TerminalState {
  version: number;
  theme: Theme;
  bindings: KeybindingsConfig;
  kitty: boolean;
  rows: number;
  columns: number;
}

export type EditorControls = Required<
  Pick<
    EditorComponent,
    "handleInput" | "setText" | "addToHistory" | "setAutocompleteProvider" | "setPaddingX" | "setAutocompleteMaxVisible"
  >
>;

/** What an extension's editor tells the terminal. */
export interface EditorLink {
  ready(controls: EditorControls): void;
  changed(text: string): void;
  submitted(text: string): void;
  escaped(): void;
  borderColor(rule: string): string;
}

/** In place of a `MountRequest`, where the function wraps the completions. */
export interface CompletionRequest {
  current: AutocompleteProvider;
}

/** Which arguments the extension's function takes. */
export type ComponentSpec =
  | { kind: "slot"; footerData?: FooterData }
  | { kind: "screen"; done(result: unknown): void }
  | { kind: "editor"; link: EditorLink }
  | { kind: "renderer"; args: unknown[] }
  | {
      kind: "tool";
      member: "renderCall" | "renderResult";
      args: unknown[];
      /** Its plain fields. */
      context: object;
      /** Stands for the row, by its identity. */
      row: () => void;
      /** Where the function is a resolver, the tool to ask it about. */
      resolveFor?: string;
    };

export interface MountRequest {
  spec: ComponentSpec;
  /** Gives nothing where `version` is still the latest. */
  state(version: number): TerminalState | undefined;
  /** The component wants a new frame, or with `remake` to be made again. */
  changed(remake: boolean): void;
}

export interface FrameRequest {
  width: number;
  focused: boolean;
  invalidate: boolean;
}

/** The child's answer, where the function made a component. */
export interface Mounted {
  frame(request: FrameRequest): unknown;
  input(data: string): unknown;
  dispose(): unknown;
  wantsKeyRelease: boolean;
  /** Settles on `dispose`. The link rejects it if the process ends first. */
  disposed?: Promise<void>;
}
