import fc from "fast-check";
import { expect, test } from "vitest";
import { CHILD_USAGE, spentIn } from "./spending.ts";

const tokens = fc.record({ input: fc.integer({ min: 1, max: 1e6 }), output: fc.integer({ min: 1, max: 1e4 }) });
const total = (all: { input: number; output: number }[]) =>
  all.reduce((a, b) => ({ input: a.input + b.input, output: a.output + b.output }), { input: 0, output: 0 });

test("children count once, whichever of them a tool reports, before or after their own entries", () => {
  const child = fc.record({ replies: fc.array(tokens, { minLength: 1, maxLength: 4 }), isReported: fc.boolean() });
  fc.assert(
    fc.property(fc.array(child, { maxLength: 12 }), fc.boolean(), (children, isEarly) => {
      const own = children.flatMap(({ replies }, at) =>
        replies.map((usage) => ({ type: "usage", kind: CHILD_USAGE, note: `${at}`, usage })),
      );
      const usage = total(children.flatMap(({ replies, isReported }) => (isReported ? replies : [])));
      const report = { type: "message", message: { role: "toolResult", usage } };
      const { other } = spentIn((isEarly ? [report, ...own] : [...own, report]) as any);
      expect(other).toMatchObject(total(children.flatMap(({ replies }) => replies)));
    }),
    { seed: 1 },
  );
});
