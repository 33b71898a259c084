import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answering, installInferred, questionsOf } from "../support/asking.ts";
import { useRegistry } from "../support/installing.ts";
import { confine, LEVELS } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";
import { RUNNER, runnerOf } from "../support/shell-extension.ts";
import { User } from "../support/user.ts";

const registry = useRegistry();

test.for(LEVELS)("at the %s level, pi asks about a script that its program could not see", async (level, context) => {
  const user = confine(context, new User({ "here.js": "console.log('here')" }), level);
  writeFiles(user.home, {
    "tools/node_modules/server/main.js": "console.log(require('words'))",
    "tools/node_modules/words/index.js": "module.exports = 'installed'",
    "mine/package.json": { name: "built" },
    "mine/dist/main.js": "console.log(require('../package.json').name)",
  });
  await installInferred(user, RUNNER);
  const { rpc, run } = runnerOf(answering(user, ["Always allow"]));
  const asked = () => questionsOf(rpc).map(({ title }) => title.split("\n").at(-1).replace("⚠", "").trim());

  const server = join(user.home, "tools/node_modules/server/main.js");
  expect(await run("node", server)).toMatchObject({ stdout: "installed\n" });
  expect(asked()).toEqual(["run the program ~/tools/node_modules/server/main.js"]);

  expect(await run("node", join(user.home, "mine/dist/main.js"))).toMatchObject({ stdout: "built\n" });
  expect(await run("node", "here.js")).toMatchObject({ stdout: "here\n" });
  expect(asked().slice(1)).toEqual(["run the program node", expect.stringMatching(/^read ~\/mine\b/)]);

  writeFiles(user.agentDir, { "server.cjs": "console.log('kept')" });
  expect(await run("node", join(user.agentDir, "server.cjs"))).toMatchObject({ stdout: "kept\n" });
  expect(questionsOf(rpc).at(-1).capability).toBe("read:~/.pi/agent/server.cjs");
});

test("npx fetches from the user's registry and runs the package, and sees no token", async (context) => {
  const user = confine(context, registry.newUser(), "kernel");
  await registry.publish({
    "package.json": { name: "@acme/greet", version: "1.0.0", bin: "main.js" },
    "main.js": "#!/usr/bin/env node\nconsole.log('greetings')",
  });
  const secrets = [
    "//example.invalid/:_authToken=dummy",
    "@a:registry=https://me:dummy@example.invalid/",
    "@b:registry=https://example.invalid/dummy0123456789abc/",
  ];
  appendFileSync(join(user.home, ".npmrc"), `\n${secrets.join("\n")}\n`);
  await installInferred(user, RUNNER);
  const { rpc, run, sh } = runnerOf(answering(user, ["No"]));
  rpc.onDialog = ({ title }) => ({ value: /connect to (?!127)/.test(title) ? "No" : "Always allow" });
  expect(await run("npx", "-y", "@acme/greet")).toMatchObject({ code: 0, stdout: "greetings\n" });
  expect(questionsOf(rpc)).toHaveLength(2);
  const { stdout } = await sh("cat $npm_config_userconfig");
  expect(stdout).toContain("@a:registry=https://example.invalid/\n");
  expect(stdout).not.toContain("dummy");
});

test.for(LEVELS)("at the %s level, pi asks about a file that a shell line sources", async (level, context) => {
  const user = confine(context, new User(), level);
  writeFiles(user.home, { ".words": "WORD=sourced" });
  await installInferred(user, RUNNER);
  const { rpc, run } = runnerOf(answering(user, ["Always allow"]));
  expect(await run("bash", "-c", "source ~/.words\necho $WORD")).toMatchObject({ stdout: "sourced\n" });
  expect(await run("bash", "-c", ". ~/.absent; echo on")).toMatchObject({ stdout: "on\n" });
  expect(questionsOf(rpc).map(({ capability }) => capability)).toEqual(["exec:bash", "read:~/.words"]);
});
