import { expect, test, vi } from "vitest";
import { searchFiles } from "./file-search.ts";

// The root names how many files it has.
vi.mock("@pi-market/core/tools/walk", async (original) => ({
  ...(await original<object>()),
  async *walk(root: string) {
    yield Array.from({ length: Number(root) }, (_, at) => ({ prefix: "", files: [`f${at}`], folders: [], others: [] }));
  },
}));

test.each([
  [100_001, "f99999", 0],
  [100_001, "f100000", 1],
  [10, "f100000", 0],
])("of %i files, two searches for %s name the limit %i times", async (count, query, times) => {
  const options = { signal: new AbortController().signal, onMore() {}, report: vi.fn() };
  await searchFiles(`${count}`, query, options);
  await searchFiles(`${count}`, query, options);
  const messages = options.report.mock.calls.map(([{ message }]) => message);
  expect(messages).toEqual(Array(times).fill(expect.stringContaining("first 100,000 paths")));
});
