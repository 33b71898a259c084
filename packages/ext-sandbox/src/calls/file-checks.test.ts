import fc from "fast-check";
import { expect, test } from "vitest";
import { covers } from "../policy/rule.ts";
import { fileChecks } from "./file-checks.ts";

test.skipIf(process.platform === "win32")(
  "nothing is hidden or redacted in a folder that a search takes for open",
  () => {
    const path = fc
      .array(fc.constantFrom("a", "ab", "proc", "1"), { maxLength: 3 })
      .map((names) => `/${names.join("/")}`);
    const limit = fc.constantFrom<any>({ access: "none" }, { access: "write" }, { access: "read", redact: String });
    const rule = fc.tuple(path, limit).map(([path, limit]) => ({ path, ...limit }));
    let open = 0;
    fc.assert(
      fc.property(fc.array(rule, { maxLength: 5 }), path, fc.array(path, { minLength: 30 }), (rules, folder, paths) => {
        const { hidesSomeOf, isHidden, redactorOf } = fileChecks(() => rules, "");
        if (hidesSomeOf(folder)) return;
        open++;
        expect(paths.filter((each) => covers(folder, each) && (isHidden(each) || redactorOf(each)))).toEqual([]);
      }),
      { numRuns: 500, seed: 1 },
    );
    expect(open).toBeGreaterThan(100);
  },
);
