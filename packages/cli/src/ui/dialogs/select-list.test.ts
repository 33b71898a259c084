import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { selectList } from "./select-list.ts";

const plain = new Proxy({}, { get: () => String }) as any;

test("a description that is cut ends in an ellipsis, and one that just fits is whole", () => {
  const items = [34, 35].map((length) => ({ value: "", label: "label", description: "d".repeat(length) }));
  expect(selectList(items, 5, plain, 50).render(50).map(stripVTControlCharacters)).toEqual([
    `→ label       ${"d".repeat(34)}`,
    `  label       ${"d".repeat(33)}…`,
  ]);
});
