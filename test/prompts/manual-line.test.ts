import { join } from "node:path";
import { expect, test } from "vitest";
import { withModel } from "../support/agent.ts";
import { askForExtension, guideIn, writesFromManual } from "../support/manual.ts";
import { CHECKOUT } from "../support/user.ts";

// test/authoring/templates.test.ts has the same conversation with a packed install.
test("the prompt leads to an example that loads confined", async () => {
  const { user, model } = await withModel(writesFromManual);
  await askForExtension(user);
  expect(guideIn(model.requests[0]!)).toBe(join(CHECKOUT, "docs/authoring.md"));
  expect(new Set(model.requests.map(({ system }) => system)).size).toBe(1);

  const { stderr } = await user.pi(["trust", "--yes"]);
  expect(stderr).toContain("shout");
  expect(stderr).not.toMatch(/full access/i);
  expect(await user.pi(["ext", "call", "shout", '{"text":"hi"}'])).toMatchObject({ code: 0, stdout: "HI\n" });
});

test.for([["--no-tools"], ["--system-prompt", "Mine"]])("with %s the prompt names no manual", async (flags) => {
  const { user, model } = await withModel(["ok"]);
  await user.pi([...flags, "-p", "hi"]);
  expect(model.requests[0]!.system).not.toContain("authoring.md");
});
