import fc from "fast-check";
import { expect, test } from "vitest";
import { globMatcher } from "./glob.ts";

test("any path, taken as a glob, finds itself and what lies below it", () => {
  const name = fc.string({ unit: fc.constantFrom(..."ab1-.,[](){}|+@!^$\"' #&:="), minLength: 1, maxLength: 8 });
  const paths = fc.array(
    name.filter((each) => !/^\.+$/.test(each)),
    { minLength: 1, maxLength: 3 },
  );
  fc.assert(
    fc.property(paths, (names) => {
      const path = names.join("/");
      expect(globMatcher(`./${path}`, "/")(path, "")).toBe(true);
      expect(globMatcher(`./${path}/**/*.ts`, "/")("y.ts", `${path}/x/`)).toBe(true);
    }),
    { numRuns: 1000 },
  );
});
