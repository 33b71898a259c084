import { join } from "node:path";
import { expect, test } from "vitest";
import { answering, installInferred, questionsOf } from "../support/asking.ts";
import { confine, LEVELS } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";
import { RUNNER, runnerOf } from "../support/shell-extension.ts";
import { User } from "../support/user.ts";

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
});
