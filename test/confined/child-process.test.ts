import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addExtension } from "../support/agent.ts";
import { succeeds } from "../support/installing.ts";
import { confine, SETUPS } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";
import { CASES, PRELUDE } from "./child-process-cases.ts";

const PROGRAMS = "sh bash cat head sleep node tool".split(" ").map((name) => `exec:${name}`);

/** As `npm install -g` leaves one under a version manager. */
function installTool(user: User): void {
  const prefix = writeFiles(join(user.home, ".nvm/versions/node/v1"), {
    "lib/node_modules/tool/cli.js": '#!/usr/bin/env node\nconsole.log(require("dependency"));',
    "lib/node_modules/dependency/index.js": 'module.exports = "installed";',
  });
  chmodSync(join(prefix, "lib/node_modules/tool/cli.js"), 0o755);
  mkdirSync(join(prefix, "bin"));
  symlinkSync("../lib/node_modules/tool/cli.js", join(prefix, "bin/tool"));
  user.env.PATH = `${prefix}/bin:${user.env.PATH}`;
}

async function resultsOf(user: User, capabilities: string[]) {
  installTool(user);
  writeFiles(user.project, {
    "sub/a.txt": "letters\n",
    "sub/echo.cjs": "process.on('message', (message) => process.send({ message, args: process.argv.slice(2) }));",
  });
  const cases = Object.entries(CASES).map(([name, code]) => `${JSON.stringify(name)}: async () => { ${code} }`);
  const body = `${PRELUDE}
    pi.registerCommand("try", { async handler() {
      const results = {};
      for (const [name, run] of Object.entries({ ${cases} })) {
        let timer;
        const late = new Promise((over) => (timer = setTimeout(over, 10000, { threw: "no end" })));
        results[name] = await Promise.race([late, run().catch((error) => ({ threw: error.stack }))]);
        clearTimeout(timer);
      }
      console.log(JSON.stringify(results));
    } });`;
  addExtension(user, "ext", body, capabilities);
  return JSON.parse((await succeeds(user, "-p", "/try")).stderr);
}

const withFull = new Map<number, Promise<object>>();

test.for([...SETUPS, { level: "kernel", node: 26 }])(
  "node:child_process does at the $level level on Node $node what it does with full access",
  async ({ level, node }, context) => {
    const user = () => confine(context, new User(), level, node);
    if (!withFull.has(node)) withFull.set(node, resultsOf(user(), ["full"]));
    const expected = await withFull.get(node);
    expect(Object.values(expected).filter((result) => result.threw)).toEqual([]);
    expect(await resultsOf(user(), ["commands", "read:.", ...PROGRAMS])).toEqual(expected);
  },
);
