import { expect, test } from "vitest";
import { wrapFor } from "./wrap.ts";

const NOTE = "\x1b[36mnote:\x1b[39m Sessions use none of these\n  Then run `pi enable --global mcp`, or not.\n";

test("a terminal gets lines broken between words, and never within a command", () => {
  expect(wrapFor({ isTTY: true, columns: 23 }, NOTE)).toBe(
    "\x1b[36mnote:\x1b[39m Sessions use none\n    of these\n  Then run\n    `pi enable --global mcp`,\n    or not.\n",
  );
});

test("a pipe gets them whole", () => {
  expect(wrapFor({ isTTY: false, columns: 23 }, NOTE)).toBe(NOTE);
});
