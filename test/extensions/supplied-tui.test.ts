import { join } from "node:path";
import * as published from "@earendil-works/pi-tui";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CHECKOUT } from "../support/user.ts";

const PIECES = [
  "a",
  "word ",
  " ",
  "漢字",
  "é",
  "e\u0301",
  "👍",
  "👍🏽",
  "👩‍👩‍👧",
  "🇳🇱",
  "1️⃣",
  "❤️",
  "❤",
  "─",
  "\x1b[31m",
];

test("the bundled pi-tui, whose costly values are made late, measures and edits text as the published one does", async () => {
  const bundled = await import(/* @vite-ignore */ join(CHECKOUT, "packages/cli/dist/supplied-tui.js"));
  function results(tui, text: string, width: number) {
    const input = new tui.Input();
    // To the end, back a character, and away with the word before it.
    input.setValue(text);
    for (const key of ["\x05", "\x7f", "\x17"]) input.handleInput(key);
    return [
      tui.visibleWidth(text),
      tui.truncateToWidth(text, width),
      tui.wrapTextWithAnsi(text, width),
      input.getValue(),
    ];
  }
  const texts = fc.array(fc.constantFrom(...PIECES)).map((pieces) => pieces.join(""));
  fc.assert(
    fc.property(texts, fc.integer({ min: 2, max: 12 }), (text, width) => {
      expect(results(bundled, text, width)).toEqual(results(published, text, width));
    }),
  );
});
