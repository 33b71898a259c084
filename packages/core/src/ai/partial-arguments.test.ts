import fc from "fast-check";
import { expect, test } from "vitest";
import { PartialArguments } from "./partial-arguments.ts";

test("a long string is up to date after every fragment, wherever the fragments are cut", () => {
  const letters = fc.constantFrom("a", " ", '"', "\\", "\n", "u", "é", "😀", "\u0001", "\uffff", "}");
  const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  const property = fc.property(fc.array(letters, { minLength: 20, maxLength: 60 }), sizes, (unit, cuts) => {
    const newText = unit.join("").repeat(Math.ceil(5000 / unit.length));
    const json = JSON.stringify({ path: "a", edits: [{ newText }] }).slice(0, -'"}]}'.length);
    const partial = new PartialArguments();
    const shown = (): string => (partial.value as any).edits[0].newText;
    partial.add(json.slice(0, 4097));
    for (let at = 4097, turn = 0; at < json.length; turn++) {
      const before = shown().length;
      const delta = json.slice(at, at + cuts[turn % cuts.length]!);
      at += delta.length;
      partial.add(delta);
      // The longest escape has six characters.
      if (delta.length >= 6 && shown().length === before) return false;
    }
    expect(shown()).toBe(newText);
    return true;
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("what follows a long string is not taken for more of it", () => {
  const partial = new PartialArguments();
  const content = "x".repeat(5000);
  for (const delta of [`{"content":"${content}`, '"', ',"path":', '"a', "b"]) partial.add(delta);
  expect(partial.value.content).toBe(content);
});
