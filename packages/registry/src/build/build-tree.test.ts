import { readlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../../../test/support/scratch.ts";
import { buildTree } from "./build-tree.ts";

const PIN = { version: "1.0.0", integrity: "sha512-a" };

/** Both of its dependencies have a program named `tool`. */
function staged() {
  const dir = scratch({
    "package.json": { name: "server", version: "1.0.0" },
    "node_modules/a/package.json": { name: "a", bin: { tool: "cli.js" } },
    "node_modules/a/cli.js": "",
    "node_modules/b/package.json": { name: "b", bin: { tool: "cli.js" } },
    "node_modules/b/cli.js": "",
  });
  const dependencies = { "node_modules/a": PIN, "node_modules/b": PIN };
  return { dir, locked: { name: "server", ...PIN, bin: {}, dependencies }, content: "" };
}

test("a name that two dependencies claim goes to the first, though another build begins in between", async () => {
  const [trees, quiet] = [[staged(), staged()], { progress() {}, report() {} }];
  const first = buildTree(trees[0], quiet);
  await new Promise(setImmediate);
  await Promise.all([first, buildTree(trees[1], quiet)]);
  for (const { dir } of trees) expect(readlinkSync(join(dir, "node_modules/.bin/tool"))).toBe("../a/cli.js");
});
