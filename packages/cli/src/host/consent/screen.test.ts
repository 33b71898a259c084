import fc from "fast-check";
import { expect, test } from "vitest";
import { consentLines } from "./screen.ts";

const machine = { level: "none", home: "/h", agentDir: "/h/.pi/agent", projectRoot: "/h/app" } as const;
const jira = { kind: "package", id: "jira", digest: "d", code: true, title: "@acme/ext-jira", version: "1.3.0" };
const draw = (item: object, previous?: object, level = machine.level) =>
  consentLines("Heading", [{ item: { ...jira, ...item }, previous }], {
    machine: { ...machine, level },
    width: 80,
    paint: (_, text) => text,
  });

test("an update shows both versions, what is added and what is dropped", () => {
  const before = { version: "1.2.0", capabilities: ["tools", "ui"] };
  expect(draw({ capabilities: ["exec:git", "tools"], facts: [["From", "npm"]] }, before).slice(2, 10)).toEqual([
    "  @acme/ext-jira 1.2.0 → 1.3.0 (package, changed)",
    "    From  npm",
    "    It may:",
    "    + ⚠ exec:git  run the program git (new)",
    "        tools     give the model tools of its own",
    "    No longer: ui",
    "",
    "A grant marked ⚠ can amount to full access.",
  ]);
});

test("it claims no confinement that is not there", () => {
  expect(draw({ capabilities: ["tools"] }).join(" ")).toMatch(/Confinement: none.*files, the network.*is not confined/);
  expect(draw({ capabilities: ["full"], undeclared: true }).join(" ")).toMatch(/so it gets full access.*unconfined/);
  expect(draw({ capabilities: ["tools"], undeclared: true, inferred: true }).join(" ")).not.toMatch(
    /runs confined|Must ask/,
  );
});

test("an inferred list stays short: what it gets, what it will ask for, and what it cannot use", () => {
  const item = {
    ...{ undeclared: true, inferred: true, capabilities: ["exec:ffmpeg", "exec:gh", "exec:git", "tools"] },
    asks: ["credentials", "env:A", "env:B", "env:C", "env:D", "net:a.example"],
    needsFull: { uses: ["fast.node (a.ts:1)"], command: "pi install jira --grant full" },
  };
  expect(draw(item, undefined, "kernel").slice(3, 11)).toEqual([
    "    It runs confined, under capabilities inferred from its code. It may:",
    "        exec:…  run the programs ffmpeg, gh, git",
    "        tools   give the model tools of its own",
    "    Must ask for     anything else: hosts, keys, variables, secret files",
    "    Its code names   credentials, 4 variables, net:a.example",
    "    Cannot use       fast.node (a.ts:1)",
    "    For full access  pi install jira --grant full",
    "",
  ]);
});

test("several files of its own share a row", () => {
  const capabilities = ["config:a.json", "config:b", "config:c"];
  expect(draw({ undeclared: true, inferred: true, capabilities }, undefined, "kernel")).toContain(
    "        config:…  keep its own a.json, b, c in pi's folders",
  );
});

test("outside text brings no control character, and starts no line at the margin", () => {
  const unit = fc.constantFrom("\x1b[2J", "\x1b]0;t\x07", "\x9b", "\r", "\n", "\u202e", "\u2028", " ", "word", "語");
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 200, size: "max" }), (text) => {
      const lines = draw({ title: text, version: text, kind: text, facts: [[text, text]] });
      expect(lines.join("")).not.toMatch(/[\p{Cc}\u202e\u2028]/u);
      expect(lines.filter((line) => /^\S/.test(line))).toEqual(["Heading"]);
    }),
  );
});

test("wrapping loses nothing of a value", () => {
  fc.assert(
    fc.property(fc.string({ maxLength: 400, size: "max" }), (value) => {
      const shown = draw({ facts: [["Value", value]] }).slice(3);
      expect(shown.join("").replaceAll(" ", "")).toBe(`Value${value.replaceAll(" ", "")}`);
    }),
  );
});
