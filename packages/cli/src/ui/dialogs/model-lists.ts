import type { Model, ThinkingLevel } from "@pi-market/core/ai/types";
import { chooseOrAct } from "./choose.ts";

type ModelRef = Pick<Model, "provider" | "id">;

const same = (a: ModelRef, b: ModelRef | undefined): boolean => a.id === b?.id && a.provider === b.provider;

function describe({ contextWindow, reasoning, input }: Model, compact: Intl.NumberFormat): string {
  const size = `${compact.format(contextWindow)} context`;
  return [size, reasoning && "thinks", input.includes("image") && "images"].filter(Boolean).join(" · ");
}

interface ModelListOptions {
  current: ModelRef | undefined;
  filter?: string;
  /** Whether a key makes one the default. */
  canSave?: boolean;
  defaultModel?: ModelRef;
  /** What tab switches to, where there are two sets of models. */
  otherScope?: string;
  noMatch?: string;
}

export function modelList(models: readonly Model[], options: ModelListOptions) {
  const { filter = "", canSave = true, defaultModel, otherScope, noMatch } = options;
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  const choices = models.map((value) => ({
    value,
    label: `${value.provider}/${value.id}`,
    description: describe(value, compact) + (same(value, defaultModel) ? " · default" : ""),
  }));
  return chooseOrAct(
    "Model",
    choices,
    {
      save: canSave && ["app.models.save", "make it the default"],
      scope: otherScope !== undefined && ["tui.input.tab", otherScope],
    },
    { filter, noMatch, current: models.findIndex((each) => same(each, options.current)) },
  );
}

export function thinkingList(
  levels: readonly ThinkingLevel[],
  current: ThinkingLevel,
  { canSave = true, defaultLevel }: { canSave?: boolean; defaultLevel?: ThinkingLevel } = {},
) {
  return chooseOrAct(
    "Thinking level",
    levels.map((value) => ({ value, label: value, description: value === defaultLevel ? "default" : undefined })),
    { save: canSave && ["app.thinking.save", "make it the default"] },
    { current: levels.indexOf(current) },
  );
}
