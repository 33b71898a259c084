import { expect, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { connectedUser } from "../support/connected.ts";
import { listed, refuses, succeeds } from "../support/installing.ts";
import { startRpc } from "../support/rpc.ts";

test("pi-aliases installs from the npm registry, confined", async () => {
  const name = "pi-aliases";
  const user = connectedUser();
  expect(await refuses(user, "CONSENT_NEEDED", "install", name)).toMatch(/inferred from its code/);
  // The load check passes only if its imports of upstream's modules resolve, and none of those is installed.
  const { stdout } = await succeeds(user, "install", name, "--yes", "--json");
  expect(JSON.parse(stdout).changes).toMatchObject([{ action: "add", name, commands: expect.any(Array) }]);
  expect(await listed(user)).toMatchObject([{ name, status: "ready", inferred: true }]);
  expect((await succeeds(user, "list")).stdout).toContain(`${name}@`);
});

test("pi-aliases, unchanged, works confined with --grant", async () => {
  const user = connectedUser();
  const model = await startModelServer(["a", "b"]);
  model.configure(user);
  await succeeds(user, "install", "pi-aliases@1.0.7", "--grant", "commands", "--yes");
  expect((await user.pi(["-p", "/clear"])).stderr).toContain("`pi install pi-aliases --grant commands,session`");

  await succeeds(user, "install", "pi-aliases", "--grant", "commands,session", "--yes");
  expect(await listed(user)).toMatchObject([
    { capabilities: ["commands", "session"], confinement: expect.stringMatching(/^(kernel|node)$/) },
  ]);
  const rpc = startRpc(user);
  for (const prompt of ["before", "/clear", "after"]) await rpc.prompt(prompt);
  expect(model.requests.at(-1)!.messages).toMatchObject([{ text: "after" }]);
  rpc.write({ type: "prompt", message: "/exit" });
  expect(await rpc.exited).toMatchObject({ code: 0, stderr: "" });
});
