import fc from "fast-check";
import { expect, test } from "vitest";
import { normalizeCapabilities, PLAIN_CAPABILITIES } from "./capability.ts";
import { addedCapabilities, allows } from "./compare.ts";

test.each([
  ["full", "exec:git", true],
  ["steer", "full", false],
  ["net:*", "net:$JIRA_URL", false],
  ["net:*", "net:127.0.0.1", false],
  ["net:*", "net:localhost", false],
  ["net:*", "net:*.x.com", true],
  ["net:*.corp", "net:jira.corp", true],
  ["net:127.0.0.1:80", "net:0x7f.1:080", true],
  ["net:*.x.com", "net:*.b.x.com:443", true],
  ["net:*.x.com", "net:a.x.com", false],
  ["net:*.x.com", "net:x.com", false],
  ["net:*.x.com", "net:evilx.com", false],
  ["net:x.com:443", "net:x.com", false],
  ["net:[::1]", "net:[::1]:80", true],
  ["net:$A", "net:$AB", false],
  ["env:JIRA_*", "env:JIRA_TOKEN", true],
  ["env:JIRA_*", "env:JIRA*", false],
  ["write:src", "read:src/a", true],
  ["read:src", "write:src", false],
  ["read:src", "read:src2", false],
  ["read:src", "read:src/../.env", false],
  ["read:.", "read:~/.ssh", false],
  ["read:.", "read:/etc", false],
  ["read:~", "read:src", false],
  ["exec:git", "exec:git-lfs", false],
])("%s allows %s: %s", (granted, wanted, expected) => {
  expect(allows([granted], wanted)).toBe(expected);
});

const joined = (...parts: string[][]) =>
  fc.tuple(...parts.map((each) => fc.constantFrom(...each))).map((picked) => picked.join(""));
const capability = fc.oneof(
  fc.constantFrom(...PLAIN_CAPABILITIES),
  joined(["net:"], ["*", "*.com", "*.x.com", "x.com", "a.x.com", "A.X.com", "ax.com"], ["", ":80", ":443"]),
  joined(["env:"], ["*", "A*", "A", "AB", "AB*", "B"]),
  joined(["read:", "write:"], [".", "~", "/a", "a", "ab"], ["", "/", "/a", "/a/b", "/a/..", "/./b"]),
);
const list = fc.array(capability, { maxLength: 6 });

test("steer includes send, and not the reverse", () => {
  expect([allows(["steer"], "send"), allows(["send"], "steer")]).toEqual([true, false]);
});

test("allowing is transitive, so small updates cannot add up to a widening that nobody saw", () => {
  fc.assert(
    fc.property(fc.array(capability, { minLength: 15, maxLength: 15 }), (all) => {
      for (const a of all) {
        for (const b of all.filter((each) => allows([a], each))) {
          for (const c of all.filter((each) => allows([b], each))) expect(allows([a], c)).toBe(true);
        }
      }
    }),
  );
});

test("normalising is stable, ignores order, and neither widens nor narrows", () => {
  fc.assert(
    fc.property(list, (declared) => {
      const normal = normalizeCapabilities(declared);
      expect(normalizeCapabilities(normal)).toEqual(normal);
      expect(normalizeCapabilities(declared.toReversed())).toEqual(normal);
      expect([...addedCapabilities(declared, normal), ...addedCapabilities(normal, declared)]).toEqual([]);
    }),
  );
});

test("once the added capabilities are granted, none is left to add", () => {
  fc.assert(
    fc.property(list, list, (before, after) => {
      expect(addedCapabilities([...before, ...addedCapabilities(before, after)], after)).toEqual([]);
      expect(addedCapabilities([], after)).toEqual(after);
    }),
  );
});
