/** pi's question about a confined package, ready to show. All of its text is safe to print. */
export interface CapabilityPrompt {
  package: string;
  capability: string;
  /** Who asks. */
  title: string;
  /** What for, and during what. `warning` marks what can amount to full access. */
  lines: { text: string; warning?: boolean }[];
  /** The first is `No`, the default. */
  options: { label: string; description?: string }[];
}

/** Resolves to the label of an option. Anything else refuses for now, and is not remembered. */
export type AskCapability = (prompt: CapabilityPrompt, signal: AbortSignal) => Promise<string | undefined>;
