import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { succeeds } from "../support/installing.ts";
import { confine, SETUPS } from "../support/levels.ts";
import { libraryPackage } from "../support/packages.ts";
import { writeFiles } from "../support/scratch.ts";
import type { User } from "../support/user.ts";

const RUN = [call("bash", { command: "touch ran" }), "ok"];
const ran = (user: User): boolean => existsSync(join(user.project, "ran"));
const FS = 'const fs = await import("node:fs");';
/** Each takes a failure for "no rules". */
const guard = (look: string) => `${FS}
  pi.on("tool_call", async (_, ctx) => { try { if (${look}) return { block: true, reason: "A rule" }; } catch {} });`;

describe.each(SETUPS)("at the $level level on Node $node", ({ level, node }) => {
  test("a guard that is refused its rules file stops print mode, and the command that allows it is said and recorded", async (context) => {
    const { user, model } = await withModel([RUN[0], ...RUN], { "rules.json": "{}" });
    confine(context, user, level, node);
    const code = `export default async (pi) => { ${guard('fs.existsSync("rules.json")')} };`;
    const path = join(writeFiles(join(user.root, "guard"), { "index.ts": code }), "index.ts");
    await succeeds(user, "install", "-g", path, "--grant", "guard", "--yes");
    const command = `pi install --global ${path} --grant guard,read:rules.json`;
    expect(await user.pi(["-p", "go"])).toMatchObject({ code: 1, stderr: expect.stringContaining(command) });
    expect(ran(user)).toBe(false);
    expect((await user.pi(["doctor"])).stdout).toContain(command);

    await succeeds(user, ...command.split(" ").slice(1), "--yes");
    expect((await succeeds(user, "-p", "go")).stderr).toBe("");
    expect(model.requests.at(-1)!.toolResults).toEqual([expect.stringContaining("A rule")]);
  });

  test("what is really absent, the search for a module and a tool's own looks block nothing", async (context) => {
    const { user } = await withModel([call("peek"), ...RUN], { "package.json": {}, secret: "" });
    confine(context, user, level, node);
    writeFiles(user.home, { "package.json": {}, "node_modules/far/index.js": "" });
    Object.assign(user.env, { TERM: "xterm", CI: "1" });
    const looks = `fs.existsSync("rules.json") || process.env.RULES || process.env.TERM || !fs.statSync(ctx.cwd).isDirectory()
      || !fs.realpathSync(process.env.HOME) || !require("near") || await import("absent").catch(() => {}) || fs.readFileSync("rules.json")`;
    const tool = toolSource("peek", 'await fs.promises.readFile("secret").catch((error) => error.code)');
    const folder = addExtension(user, "guard", guard(looks) + tool, ["guard", "tools"]);
    writeFiles(join(folder, "node_modules/near"), libraryPackage("near", "1.0.0"));
    expect((await succeeds(user, "-p", "go")).stderr).toBe("");
    expect(ran(user)).toBe(true);
  });
});

test.for([
  ["stat", guard('await fs.promises.stat("rules/a.json")'), "read:rules/a.json"],
  ["a listing", guard('fs.readdirSync("rules")'), "read:rules"],
  ["an import", guard('require(ctx.cwd + "/rules/a.json")'), "read:rules/a.json"],
  ["a variable", guard("process.env.RULES"), "env:RULES"],
  ["a file in the agent folder", guard('fs.readdirSync(process.env.HOME + "/.pi/agent/data")'), "full"],
  ["a file in .pi", guard('fs.readFileSync(".pi/rules.json")'), "read:.pi/rules.json"],
  [
    "a part of its section",
    guard('JSON.parse(fs.readFileSync(process.env.HOME + "/.pi/agent/settings.json")).rules.deny[0]'),
    "read:~/.pi/agent/settings.json",
  ],
  ["its factory, so that it never subscribes", `${FS} if (!fs.existsSync("rules")) return;`, "read:rules"],
])("a guard blocks after a refusal of %s", async ([, body, capability], context) => {
  const { user } = await withModel(RUN, {
    "rules/a.json": "{}",
    ".pi/rules.json": {},
  });
  confine(context, user, "kernel").env.RULES = "strict";
  writeFiles(user.agentDir, { "settings.json": { confinement: { require: "kernel" }, rules: { deny: ["secrets/"] } } });
  addExtension(user, "guard", body!, ["guard"]);
  expect((await user.pi(["-p", "go"])).stderr).toContain(`needs the capability "${capability}"`);
  expect(ran(user)).toBe(false);
});

test("another extension's look is said once, and stops nothing", async () => {
  const { user } = await withModel(RUN, { config: "" });
  addExtension(user, "ext", guard('fs.existsSync("config") || fs.existsSync("config")'), ["observe"]);
  const { stderr } = await succeeds(user, "-p", "go");
  expect(stderr.match(/"read:config", and does not declare it\. It looked/g)).toHaveLength(1);
  expect(ran(user)).toBe(true);
});

test("a look at a path that the model named fails that call alone, and one at a harmless variable none", async () => {
  const { user, model } = await withModel([call("read", { path: "../other" }), ...RUN], { "../other": "" });
  Object.assign(user.env, { PAGER: "less", XDG_CONFIG_HOME: join(user.home, ".config") });
  const look = "process.env.PAGER || process.env.XDG_CONFIG_HOME || !fs.realpathSync(_.input.path ?? '.')";
  addExtension(user, "guard", guard(look), ["guard", "read:."]);
  await succeeds(user, "-p", "go");
  expect([model.requests[1]!.toolResults[0], ran(user)]).toEqual([
    expect.stringContaining("needs the capability"),
    true,
  ]);
});
