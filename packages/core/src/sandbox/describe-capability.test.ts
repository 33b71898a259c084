import { expect, test } from "vitest";
import { BUILTIN_PROVIDERS } from "../models/builtin.ts";
import { describeCapability, hasWarning } from "./describe-capability.ts";

const machine = { level: "none", home: "/home/u", agentDir: "/home/u/.pi/agent", projectRoot: "/home/u/app" } as const;

test.each(
  `full steer credentials exec:git env:* env:OPENAI_API_KEY env:ANTHROPIC_* env:A* write:. write:~ write:~/app write:/
   write:.git/hooks write:.pi write:.npmrc read:~ read:/home read:~/.pi/agent/auth.json`.split(/\s+/),
)("%s is marked", (capability) => {
  expect(describeCapability(capability, machine).warning).toBe(true);
});

test.each("tools guard net:x.com env:JIRA_* read:. write:docs read:~/notes".split(" "))("%s is not", (capability) => {
  expect(describeCapability(capability, machine).warning).toBe(false);
});

test("the kernel level lifts the marks that it can answer for, and keeps the broad ones", () => {
  const marked = (capability: string) => describeCapability(capability, { ...machine, level: "kernel" }).warning;
  expect(["exec:git", "write:.git/hooks", "write:.", "read:~"].map(marked)).toEqual([false, false, true, true]);
});

test("a write grant is marked beside a program, which could create a protected name in it", () => {
  const lists = ["write:out exec:git", "write:out tools", "read:out exec:git", "write:.git/hooks exec:git"];
  const marked = lists.map((list) => hasWarning(list.split(" "), { ...machine, level: "kernel" }));
  expect(marked).toEqual([true, false, false, false]);
});

test("every built-in provider's key is called a model key", () => {
  for (const { keyVariable } of BUILTIN_PROVIDERS.values()) {
    if (keyVariable) expect(describeCapability(`env:${keyVariable}`, machine).text).toContain("a model key");
  }
});
