import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, toolSource, withModel } from "../support/agent.ts";
import { succeeds, useRegistry } from "../support/installing.ts";
import { extensionPackage } from "../support/packages.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import { User } from "../support/user.ts";

const registry = useRegistry();

const TOOLS = extensionPackage("@acme/tools", {
  pi: { capabilities: ["tools"] },
  code: `import { readFileSync } from "node:fs";
export default (pi) => {
  ${toolSource("twice", "args.n * 2", 'defaultActive: false, parameters: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },')}
  ${toolSource("peek", "readFileSync(args.path)")}
};`,
});

test("call --json escapes what a terminal would act on", async () => {
  const code = `export default (pi) => { ${toolSource("echo", "args.text")} };`;
  const user = new User(extensionPackage("echo", { pi: { capabilities: ["tools"] }, code }));
  const { stdout } = await user.pi(["ext", "call", "echo", JSON.stringify({ text: "a\u009bb" }), "--json"]);
  expect(stdout).toContain(String.raw`a\u009bb`);
});

test("call runs this folder's tool, confined, and nothing else of the project's", async () => {
  const user = new User({ ...TOOLS, ".pi/extensions/loose.ts": 'throw new Error("ran");' });
  const call = (...args: string[]) => user.pi(["ext", "call", ...args], { stdin: '{"n": 4}' });
  expect(await call("twice", '{"n": 21}')).toEqual({ code: 0, stdout: "42\n", stderr: "" });
  expect(JSON.parse((await call("twice", "-", "--json")).stdout)).toMatchObject({
    content: [{ text: "8" }],
    isError: false,
  });
  expect(await call("twice")).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/required/) });
  expect(await call("twice", "{n}")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/are not JSON .*:1:2.*\n.*Quote one object/),
  });

  const path = join(writeFiles(user.home, { secret: "hush" }), "secret");
  const denied = await call("peek", JSON.stringify({ path }));
  expect(denied).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining('needs the capability "read:') });
});

test("call holds a folder with no manifest to its inferred list, which pi grant widens and --grant full ends", async () => {
  const code = `export default (pi) => { ${toolSource("peek", "String(process.env.PRIVATE)")} };`;
  const user = new User(extensionPackage("bare", { pi: { capabilities: undefined }, code }));
  const peek = (...flags: string[]) => user.pi(["ext", "call", "peek", ...flags], { env: { PRIVATE: "hush" } });
  const refused = await peek();
  expect(refused.stdout).toBe("undefined\n");
  const [, folder] = /`pi grant '?([^' ]+)'? env:PRIVATE`/.exec(refused.stderr) ?? [];
  expect((await peek("--grant", "full")).stdout).toBe("hush\n");
  await succeeds(user, "grant", folder!, "env:PRIVATE");
  expect((await peek()).stdout).toBe("hush\n");
  // A grant is a ceiling, whatever was allowed before.
  expect((await peek("--grant", "tools")).stdout).toBe("undefined\n");
});

test("dev infers again at each save, and asks for the rest", async (context) => {
  needsTmux(context);
  const source = (body: string) =>
    `export default (pi) => pi.registerCommand("go", { handler: (_, ctx) => { ${body} } });`;
  const files = extensionPackage("bare", { pi: { capabilities: undefined }, code: source("") });
  const { user } = await withModel([], files);
  const options = { columns: 160, env: { PRIVATE: "hush" } };
  const terminal = new Terminal(user, ["ext", "dev", "--", "--no-session"], options);
  await terminal.waitFor("Watching bare, which has commands, read:.");
  writeFiles(user.project, { "index.ts": source('ctx.ui.setStatus("a", process.env.PRIVATE);') });
  await terminal.waitFor("bare now also has ui");
  terminal.press("/go ", "Enter");
  expect(await terminal.waitFor("Always allow")).not.toContain("hush");
});

test("call runs an installed package's tool, and neither a built-in one nor the project's own code", async () => {
  const user = new User({ "package.json": { name: "app" }, "index.js": 'throw new Error("ran");' });
  await succeeds(user, "install", writeFiles(join(user.root, "tools"), TOOLS), "--yes");
  expect((await succeeds(user, "ext", "call", "twice", '{"n": 2}')).stdout).toBe("4\n");
  expect((await user.pi(["ext", "call", "twise"])).stderr).toContain("Did you mean twice?");
  expect((await user.pi(["ext", "call", "bash", '{"command": "true"}'])).stderr).toContain('has a tool "bash"');
});

test("dev reloads on save, outlives a save that does not compile, and waits for the agent", async (context) => {
  needsTmux(context);
  const files = extensionPackage("live", {
    pi: { capabilities: ["commands"] },
    code: `import { word } from "./word.ts";
export default (pi) => pi.registerCommand("word", { handler: (_, ctx) => ctx.ui.notify("It says " + word) });`,
    files: { "word.ts": 'export const word = "one";' },
  });
  const wait = call("bash", { command: "touch waiting; until [ -e go ]; do sleep 0.05; done" });
  const { user } = await withModel([wait, { text: "Finished" }], files);
  const terminal = new Terminal(user, ["ext", "dev", "--", "--no-session"], { columns: 120 });
  const save = (text: string) => {
    writeFiles(user.project, { "word.tmp": text });
    renameSync(join(user.project, "word.tmp"), join(user.project, "word.ts"));
  };
  await terminal.waitFor("Watching live, which has commands");

  save("export const word = ;");
  await terminal.waitFor("word.ts:1 does not compile");
  terminal.press("/word ", "Enter");
  await terminal.waitFor("It says one");

  terminal.press("Work", "Enter");
  await expect.poll(() => existsSync(join(user.project, "waiting")), { timeout: 25_000 }).toBe(true);
  save('export const word = "two";');
  expect(await terminal.waitFor("reloads when the agent has finished")).not.toContain("Reloaded");
  writeFiles(user.project, { go: "" });
  expect(await terminal.waitFor("Reloaded live")).toContain("Finished");
  terminal.press("/word ", "Enter");
  await terminal.waitFor("It says two");

  save('throw new Error("boom");');
  await terminal.waitFor("failed to load: boom");
  writeFiles(user.project, extensionPackage("live", { pi: { capabilities: ["commands", "ui"] } }));
  await terminal.waitFor("live now also has ui");
});

test("publish checks, shows the change in capabilities, and publishes only when told to", async () => {
  const user = registry.newUser();
  const host = registry.url().replace("http:", "");
  writeFiles(user.home, { ".npmrc": `registry=${registry.url()}\n${host}:_authToken=none\nupdate-notifier=false\n` });
  const versions = async () => Object.keys((await (await fetch(`${registry.url()}@acme%2fout`)).json()).versions ?? {});
  const publish = (options: object, ...flags: string[]) => {
    writeFiles(user.project, extensionPackage("@acme/out", options));
    return user.pi(["ext", "publish", ...flags]);
  };

  const broken = await publish({ pi: { peer: "^99.0.0" } }, "--yes");
  expect(broken).toMatchObject({ code: 1, stderr: expect.stringContaining("nothing was published") });
  expect((await publish({}, "--dry-run")).code).toBe(0);
  expect(await versions()).toEqual([]);
  const first = await publish({}, "--yes");
  expect(first.code, first.stderr).toBe(0);
  expect((await publish({}, "--yes")).stderr).toContain("1.0.0 is already in");

  // publishConfig decides where npm sends it, so that is where the last version is looked for.
  writeFiles(user.home, { ".npmrc": `registry=${registry.url()}elsewhere/\n` });
  const next = await publish({
    version: "1.1.0",
    pi: { capabilities: ["tools"] },
    manifest: { publishConfig: { registry: registry.url() } },
    code: `export default (pi) => { ${toolSource("t")} };`,
  });
  expect(next.stderr).toMatch(
    /1\.0\.0 → 1\.1\.0.*\+ +tools.*No longer: commands.*more than 1\.0\.0 did: tools.*CONSENT_NEEDED/s,
  );
  expect(await versions()).toEqual(["1.0.0"]);
});
