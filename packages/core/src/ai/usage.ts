import type { Model, TokenAmounts, Usage } from "./types.ts";

export function emptyUsage(): Usage {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  return { ...none, totalTokens: 0, cost: { ...none, total: 0 } };
}

/** Prices the tokens. The cost is also stored in `usage`, which extensions' providers rely on. */
export function calculateCost(model: Pick<Model, "cost" | "isPriceUnknown">, usage: Usage): Usage["cost"] {
  const prompt = usage.input + usage.cacheRead + usage.cacheWrite;
  const tiers = model.cost.tiers?.toSorted((a, b) => b.inputTokensAbove - a.inputTokensAbove);
  const rates = tiers?.find((tier) => prompt > tier.inputTokensAbove) ?? model.cost;
  const input = (usage.input * rates.input) / 1e6;
  const output = (usage.output * rates.output) / 1e6;
  const cacheRead = (usage.cacheRead * rates.cacheRead) / 1e6;
  // A write that is kept for an hour costs twice the input.
  const long = Math.min(usage.cacheWrite1h ?? 0, usage.cacheWrite);
  const cacheWrite = ((usage.cacheWrite - long) * rates.cacheWrite + long * 2 * rates.input) / 1e6;
  usage.cost = { input, output, cacheRead, cacheWrite, total: input + output + cacheRead + cacheWrite };
  if (model.isPriceUnknown && prompt + usage.output > 0) usage.isCostUnknown = true;
  return usage.cost;
}

export function addUsage(a: Usage, b: Usage): Usage {
  const sum = (x: TokenAmounts, y: TokenAmounts): TokenAmounts => ({
    input: x.input + y.input,
    output: x.output + y.output,
    cacheRead: x.cacheRead + y.cacheRead,
    cacheWrite: x.cacheWrite + y.cacheWrite,
  });
  const reasoning = (a.reasoning ?? 0) + (b.reasoning ?? 0);
  const cost = { ...sum(a.cost, b.cost), total: a.cost.total + b.cost.total };
  const cacheWrite1h = (a.cacheWrite1h ?? 0) + (b.cacheWrite1h ?? 0);
  return {
    ...sum(a, b),
    ...(cacheWrite1h > 0 && { cacheWrite1h }),
    ...(reasoning > 0 && { reasoning }),
    totalTokens: a.totalTokens + b.totalTokens,
    cost,
    ...((a.isCostUnknown || b.isCostUnknown) && { isCostUnknown: true }),
  };
}
