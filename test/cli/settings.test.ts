import { expect, test } from "vitest";
import { call, withModel } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test.for([true, false])("images.blockImages: %s decides for a prompt's image and a tool's", async (blockImages) => {
  const { user, model } = await withModel([call("read", { path: "a.png" }), "done"], {
    "a.png": Buffer.from(PIXEL, "base64"),
  });
  writeFiles(user.agentDir, { "settings.json": { images: { blockImages } } });
  expect(await user.pi(["-p", "@a.png", "Look"])).toMatchObject({ code: 0, stdout: "done\n" });
  expect(JSON.stringify(model.requests.at(-1)!.body).split(PIXEL).length - 1).toBe(blockImages ? 0 : 2);
});

test("a wrong value of a terminal setting is named", async () => {
  const user = new User();
  writeFiles(user.agentDir, { "settings.json": { doubleEscapeAction: "froke" } });
  const { code, stderr } = await user.pi(["-p", "Hello"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/'tree' or 'fork' or 'none' at "doubleEscapeAction"/);
});

test("a project's externalEditor is ignored, and holds up no run", async () => {
  const { user } = await withModel(["done"], { ".pi/settings.json": { externalEditor: "./edit.sh" } });
  const stderr = expect.stringContaining("ignored externalEditor");
  expect(await user.pi(["-p", "Hello"])).toMatchObject({ code: 0, stdout: "done\n", stderr });
});

test("a default model that cannot be used is not passed over in silence", async () => {
  const { user } = await withModel(["done"]);
  writeFiles(user.agentDir, { "settings.json": { defaultModel: "nonesuch" } });
  const stderr = expect.stringMatching(
    /The default in your settings, nonesuch, is not available, so pi uses scripted\//,
  );
  expect(await user.pi(["-p", "Hello"])).toMatchObject({ code: 0, stdout: "done\n", stderr });
});

test.each([
  ["anthropic", { defaultProvider: "anthropic" }],
  ["anthropic", { defaultModel: "claude-opus-5-6" }],
  ["anthropic", { enabledModels: ["anthropic/*"] }],
  ["github-copilot", { defaultProvider: "github-copilot", defaultModel: "m" }],
])("a run with no terminal that is meant for %s by %j goes to no other provider", async (meant, settings) => {
  const { user, model } = await withModel(["done"]);
  writeFiles(user.agentDir, { "settings.json": settings });
  const stderr = expect.stringContaining(`${meant} is not available`);
  expect(await user.pi(["-p", "Hello"])).toMatchObject({ code: 1, stdout: "", stderr });
  expect(model.requests).toEqual([]);
});
