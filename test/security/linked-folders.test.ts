// Dotfile managers link ~/.pi, and some systems link /home or /tmp.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addExtension } from "../support/agent.ts";
import { succeeds, useRegistry } from "../support/installing.ts";
import { confine, SETUPS } from "../support/levels.ts";
import { extensionPackage, libraryPackage } from "../support/packages.ts";
import { copyBuilt } from "../support/packed.ts";
import { startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";
import { CHECKOUT, User } from "../support/user.ts";

const registry = useRegistry();

const IMPORTER = {
  ...libraryPackage("importer", "1.0.0", { type: "module" }),
  "index.js": "export const load = (path) => import(path);",
};

const loading = (capabilities: string[]) =>
  extensionPackage("loading", {
    pi: { capabilities },
    manifest: { dependencies: { importer: "*" } },
    files: {
      "word.js": 'export const word = "first";',
      "kind.cjs": 'exports.kind = require("typebox").Type.Null().type;',
    },
    code: `import fs from "node:fs"; import { createRequire } from "node:module"; import os from "node:os";
      import { load } from "importer"; import { word } from "./word.js";
      const require = createRequire(import.meta.url);
      export default (pi) => {
        pi.registerCommand("word", { handler: async (_, ctx) => ctx.ui.notify(word + " " + require("./kind.cjs").kind) });
        pi.registerCommand("try", { handler: async () => {
          const found = [require("./kind.cjs").kind];
          for (const folder of [pi.dataDir, os.tmpdir(), os.homedir() + "/notes"]) {
            fs.writeFileSync(folder + "/a.cjs", "exports.a = 1;");
            fs.writeFileSync(folder + "/b.mjs", "export const b = 2;");
            found.push(require(folder + "/a.cjs").a + (await load(folder + "/b.mjs")).b);
          }
          try { fs.realpathSync(os.homedir() + "/.pi/agent/data/other"); found.push("open"); } catch {}
          console.log(found.join());
        } });
      };`,
  });
const LOADED = /^warning: .* "full" for reading .*data\/other, which no grant reaches.*\n.*\nnull,3,3,3\n$/;
const CONFINED = ["commands", "write:~/notes"];

function linkFolders(user: User): User {
  symlinkSync(".", join(user.root, "link"));
  writeFiles(user.home, { "notes/kept": "", ".pi/agent/data/other": "" });
  Object.assign(user.env, { HOME: join(user.root, "link/home"), TMPDIR: join(user.root, "link/tmp") });
  return user;
}

function addLoose(user: User, capabilities: string[]): string {
  const folder = writeFiles(join(user.agentDir, "extensions/loading"), loading(capabilities));
  writeFiles(join(folder, "node_modules/importer"), IMPORTER);
  return folder;
}

const tried = async (user: User) => (await succeeds(user, "-p", "/try")).stderr;

let published: Promise<unknown> | undefined;

describe.each(SETUPS)("at the $level level on Node $node", ({ level, node }) => {
  test("an installed package loads its modules below a linked home", async (context) => {
    published ??= registry.publish(IMPORTER).then(() => registry.publish(loading(CONFINED)));
    await published;
    const user = linkFolders(confine(context, registry.newUser(), level, node));
    await succeeds(user, "install", "loading", "--yes");
    expect(await tried(user)).toMatch(LOADED);
  });

  test("a grant in the project holds by way of a linked home, and a denial there names ~", async (context) => {
    const user = linkFolders(confine(context, new User(), level, node));
    writeFiles(user.home, { "repo/docs/a": "granted", "repo/.pi/settings.json": {}, diary: "private" });
    const body = `const fs = await import("node:fs");
      const read = (path) => { try { return fs.readFileSync(process.env.HOME + path, "utf8"); } catch (error) { return error.message; } };
      pi.registerCommand("try", { handler: async () => console.log(read("/repo/docs/a"), read("/diary")) });`;
    addExtension(user, "ext", body, ["commands", "read:docs"]);
    const { stderr } = await user.pi(["-p", "/try"], { cwd: join(user.home, "repo") });
    expect(stderr).toMatch(/^granted \S+ needs the capability "read:~\/diary"/);
  });

  test("a loose one loads there, where pi's own node_modules is a link too", async (context) => {
    const user = linkFolders(confine(context, new User(), level, node));
    const copy = join(user.root, "pi");
    copyBuilt(["package.json", "packages/cli/package.json", "packages/cli/bin", "packages/cli/dist"], copy);
    symlinkSync(join(CHECKOUT, "node_modules"), join(copy, "node_modules"));
    user.bin = join(copy, "packages/cli/bin/pi.js");
    addLoose(user, CONFINED);
    expect(await tried(user)).toMatch(LOADED);
  });
});

test("one in process loads its modules there too, and a reload reads them again", async () => {
  const user = linkFolders(new User());
  writeFiles(user.agentDir, { "settings.json": {} });
  const folder = addLoose(user, ["full"]);
  expect(await tried(user)).toBe("null,3,3,3,open\n");

  const rpc = startRpc(user);
  await rpc.prompt("/try");
  writeFiles(folder, { "word.js": 'export const word = "second";', "kind.cjs": 'exports.kind = "new";' });
  await rpc.prompt("/reload");
  await rpc.prompt("/word");
  expect(rpc.notices.at(-1)).toBe("second new");
});
