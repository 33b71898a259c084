import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { isInferable } from "@pi-market/core/capabilities/inference";
import { transformSync } from "esbuild";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { inferCapabilities } from "./infer.ts";
import { scanSource } from "./scan.ts";

function folderWith(files: Record<string, string>): string {
  const dir = mkdtempSync(join(tmpdir(), "infer-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  return dir;
}

/** The first file is the entry. `read:.` is left out, since every package has it. */
async function infer(files: Record<string, string>, dir = folderWith(files)) {
  const { capabilities, ...rest } = await inferCapabilities(dir, [join(dir, Object.keys(files)[0]!)]);
  expect(capabilities).toContain("read:.");
  return { ...rest, capabilities: capabilities.filter((each) => each !== "read:.") };
}

const IMPORTS = `import * as fs from "node:fs"; import { homedir, tmpdir } from "node:os"; import { join, resolve } from "node:path";
import { execFile, execSync, spawn } from "node:child_process"; import { promisify } from "node:util";
import * as host from "@earendil-works/pi-coding-agent"; import { complete } from "@earendil-works/pi-ai";`;
const factory = (body: string) => `${IMPORTS}\nexport default function (api) {\n${body}\n}`;

/** The factory's body, what is inferred, and what is left to ask for. */
const CASES: [body: string, capabilities: string, asks?: string][] = [
  // Registrations and members
  [`const { registerTool: add } = api; api.on("session_start", () => { add({ name: "t" }); });`, "tools"],
  [`class A { constructor(private to) {} go() { this.to.registerFlag("f", {}); } } new A(api).go();`, "commands"],
  [`api.registerCommand("c", { handler(_, { ui }) { ui.setTitle("t"); } });`, "commands ui"],
  [`api.registerTool({ ...host.createReadTool("."), label: "r" });`, "steer tools"],
  [`api.setActiveTools(api.getActiveTools().slice(1));`, "steer"],
  [`const server = { sendMessage() {} }; server.sendMessage(); new AbortController().abort();`, ""],
  [`api.on("agent_start", (_, c) => { complete(c.model, {}); });`, "models"],
  [`api.on("agent_start", () => { host.createAgentSession(); });`, "agents"],
  [`api.on("session_start", () => api.registerCommand("model", {}));`, "commands steer"],
  [`api.registerTool({ name: "t", async execute() { return { content: [], terminate: true }; } });`, "session tools"],
  [
    `api.registerProvider("anthropic", { baseUrl: "https://proxy.example.com" });`,
    "providers steer",
    "credentials net:proxy.example.com",
  ],
  [`api.on("agent_start", (_, c) => { api.sendUserMessage("go"); });`, "send"],
  [
    `api.on("agent_start", async (_, c) => { complete(c.model, {}, await c.modelRegistry.getApiKeyAndHeaders(c.model)); });`,
    "models",
  ],
  [
    `api.on("agent_start", async (_, c) => { use(await c.modelRegistry.getApiKeyForProvider("a")); });`,
    "models",
    "credentials",
  ],
  // Events
  [`api.on("tool_call", (e) => { console.log(e); });`, "observe"],
  [`api.on("tool_call", (e) => ({ block: false }));`, "observe"],
  [
    `const no = (reason) => ({ block: true, reason }); api.on("tool_call", (e) => (e.x ? no("x") : undefined));`,
    "guard",
  ],
  [`api.on("tool_call", (e) => { const reply = {}; if (e.x) reply.block = true; return reply; });`, "guard"],
  [`api.on("tool_call", (e) => { if (e.x) throw new Error("no"); });`, "guard"],
  [`const fix = ({ input }) => { input.command = "ls"; }; api.on("tool_call", (e) => { fix(e); });`, "steer"],
  [`api.on("context", (e) => { for (const each of e.messages) each.content.push("x"); });`, "steer"],
  [`api.on("context", (e) => { const copy = [...e.messages]; copy.pop(); });`, "observe"],
  [`api.on("input", () => ({ action: "continue" }));`, "observe"],
  [`api.on("input", (e) => globalThis.decide(e));`, "steer"],
  [`api.on("turn_end", (_, c) => c.ui.notify("done"));`, "observe"],
  [`const on = api.on.bind(api); for (const name of ["turn_start", "agent_end"]) on(name, () => {});`, "observe"],
  [
    `const safely = (name, run) => api.on(name, async (...all) => { try { return await run(...all); } catch {} });
    safely("tool_call", () => ({ block: true })); safely("turn_end", () => {});`,
    "guard observe",
  ],
  [`api.on("user_bash", () => ({ result: { output: "no", exitCode: 1 } }));`, "guard"],
  [`api.on("user_bash", () => ({ result: { output: "", exitCode: run() } }));`, "steer"],
  [
    `api.registerTool({ name: "t" }); api.on("tool_result", (e) => { if (e.toolName !== "bash") return; return { isError: true }; });`,
    "steer tools",
  ],
  // Files
  [`const at = (...parts) => join(host.getAgentDir(), ...parts); fs.readFileSync(at("a.json"));`, "config:a.json"],
  ["fs.mkdirSync(`${homedir()}/.pi/agent/notes/${Date.now()}`);", "config:notes"],
  [`api.on("session_start", (_, c) => { save(join(c.cwd, host.CONFIG_DIR_NAME, "b.json")); });`, "config:b.json"],
  [`for (const name of ["auth.json", "settings.json"]) fs.readFileSync(join(host.getAgentDir(), name));`, ""],
  [`fs.readdirSync(join(host.getAgentDir(), "sessions"));`, "observe"],
  [`fs.writeFileSync(join(tmpdir(), "x"), ""); fs.writeFileSync(join(api.dataDir, "x"), "");`, ""],
  [
    `api.registerTool({ name: "t", execute: (_, args, _s, _u, c) => fs.promises.rm(resolve(c.cwd, args.path)) });`,
    "tools write:.",
  ],
  [`fs.readFileSync(join(homedir(), ".ssh", "id_rsa")); fs.rmSync("/etc/x");`, "", "read:~/.ssh/id_rsa write:/etc/x"],
  [
    `const file = resolve("notes/a.md"), next = file + "." + process.pid + ".tmp"; fs.writeFileSync(next, ""); fs.renameSync(next, file);`,
    "write:notes/a.md",
  ],
  [
    "fs.writeFileSync(`out/${Date.now()}.png`, ''); fs.rmSync(resolve(process.env.HOME, process.env.OUT));",
    "write:out",
    "env:OUT",
  ],
  [
    `for (const name of [".env", "id_rsa", ".vscode/tasks.json"]) fs.writeFileSync(name, "");`,
    "",
    "write:.env write:.vscode/tasks.json write:id_rsa",
  ],
  // Programs
  [`const GIT = "git"; const run = (name, args) => api.exec(name, args); run(GIT, ["log"]);`, "exec:git"],
  [`promisify(execFile)("/usr/bin/git", ["commit"]);`, "exec:git", "write:.git"],
  [`spawn(process.execPath, [process.argv[1], "-p"]); spawn("pi", []);`, "agents"],
  [`spawn("pbcopy"); spawn("xdg-open", ["."]); spawn("secret-tool", []);`, "ui", "desktop exec:secret-tool"],
  [`spawn("osascript", ["-e", 'display notification "' + text + '"']);`, "ui"],
  [`spawn("osascript", ["-e", "tell application"]);`, "", "exec:osascript"],
  ["execSync(`cd ${dir} && rg '${word}' 2>/dev/null | head -5`);", "exec:head exec:rg"],
  [`execSync("for f in $(ls); do wc $f; done"); api.exec("bash", ["-c", line]);`, "exec:bash exec:sh"],
  // The rest is asked for
  [
    `const BASE = "https://api.example.com"; fetch(BASE + "/v1?q=" + process.env.TOKEN + process.env.TERM);`,
    "env:TERM",
    "env:TOKEN net:api.example.com",
  ],
];

const words = (text = ""): string[] => text.split(" ").filter(Boolean);

describe.each(CASES)("%s", (body, capabilities, asks) => {
  const expected = { capabilities: words(capabilities), asks: words(asks), needsFull: [] };
  test("as written", async () => expect(await infer({ "index.ts": factory(body) })).toEqual(expected));
  test.each(["esm", "cjs"] as const)("minified, as %s", async (format) => {
    const { code } = transformSync(factory(body), { loader: "ts", format, minify: true });
    expect(await infer({ "index.js": code })).toEqual(expected);
  });
});

test("follows modules that are imported late, required, started, or in a library for pi", async () => {
  const { capabilities } = await infer({
    "index.ts": `import { fork } from "node:child_process"; import { guard } from "kit"; import "other";
      export default async (x) => {
        guard(x); (await import("./late.js")).setUp(x); require("./old.cjs")(x); fork(new URL("./job.js", import.meta.url));
      };`,
    "late.ts": `import { FILE } from "./all.ts"; export const setUp = (y) => y.registerCommand(FILE, {});`,
    "all.ts": `export * from "./paths.ts";`,
    "paths.ts": `import p from "path"; import os from "os"; export const FILE = p.join(os.homedir(), ".pi", "agent", "x.json");`,
    "old.cjs": `module.exports = function (z) { z.exec("jq", []); };`,
    "job.js": `require("child_process").spawn("ffmpeg");`,
    "unused.ts": `export default (pi) => pi.registerProvider("p", {});`,
    "package.json": JSON.stringify({ dependencies: { kit: "1", other: "1" } }),
    "node_modules/kit/package.json": JSON.stringify({
      exports: { import: "./a.js" },
      peerDependencies: { "@earendil-works/pi-coding-agent": "*" },
    }),
    "node_modules/kit/a.js": `export const guard = (w) => w.on("tool_call", () => ({ block: true }));`,
    "node_modules/other/package.json": "{}",
    "node_modules/other/index.js": `require("child_process").spawn("curl");`,
  });
  expect(capabilities).toEqual(words("commands config:x.json exec:ffmpeg exec:jq exec:node guard"));
});

test("a handler that leaves all but its own tool's calls needs only tools", async () => {
  const body = `const NAME = "t"; api.registerTool({ name: NAME });
    api.on("tool_result", (event) => { if (event.toolName !== NAME || !event.details) return; return { isError: true }; });`;
  expect((await infer({ "index.ts": factory(body) })).capabilities).toEqual(["tools"]);
});

test("only what every start comes to needs full", async () => {
  const files = {
    "package.json": JSON.stringify({ dependencies: { native: "1" } }),
    "node_modules/native/package.json": '{ "gypfile": true }',
    "late.ts": 'import "native";',
  };
  const needsFull = async (code: string) => (await infer({ "index.ts": code, ...files })).needsFull;
  expect(await needsFull('\nimport "./late.ts";')).toEqual([{ what: "the native addon native", where: "late.ts:1" }]);
  expect(await needsFull('try { require("native"); } catch {}')).toEqual([]);
  expect(await needsFull(factory('api.registerCommand("c", { handler: () => import("./late.ts") });'))).toEqual([]);
});

test("reads nothing outside the package", async () => {
  const outside = folderWith({ "a.ts": 'export const a = (pi) => pi.registerTool({ name: "t" });' });
  const files = { "index.ts": `import "./link.ts"; import "../${outside.split(/[/\\]/).at(-1)}/a.ts";` };
  const dir = folderWith(files);
  symlinkSync(join(outside, "a.ts"), join(dir, "link.ts"));
  expect((await infer(files, dir)).capabilities).toEqual([]);
});

const lines = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => line(n)).join("\n");

test.each([
  [
    "calls that double",
    `${lines(60, (n) => `const f${n} = (x) => f${n + 1}(x + "a") + f${n + 1}(x + "b");`)} f0(1)();`,
  ],
  ["a long chain", `${lines(20_000, (n) => `const a${n} = a${n + 1};`)} a0();`],
  ["objects that spread each other", "const a = { ...b }, b = { ...a, ...b }; a.x.y();"],
  ["a long sum", `join(${lines(2000, () => '"/a" +')} "b");`],
  ["a module that exports itself", 'export * from "./index.ts"; import { x } from "./index.ts"; x();'],
])("gets through %s", async (_, code) => {
  const { capabilities } = await infer({ "index.ts": `${code}\n${factory('api.registerFlag("f", {});')}` });
  expect(capabilities).toContain("commands");
});

test("code that is too large to read gets what it could not ask for later", async () => {
  const { capabilities } = await infer({ "index.js": ";".repeat(1_500_001) });
  expect(capabilities).toEqual(words("commands observe steer tools ui"));
});

test("code that the parser would never finish is refused", () => {
  const dir = folderWith({ "index.ts": `x = ${"async <T>(a = ".repeat(60)}1${")".repeat(60)}` });
  expect(() => scanSource(dir, ["index.ts"], 200)).toThrow("could not be read in 0.2 seconds");
});

test("whatever a package names, it is given no secret, host or outside path", async () => {
  const part = fc.constantFrom(
    ..."/ .. ~ .env .git .pi agent auth.json id_rsa a.pem x * \uE001 \uE002 https:".split(" "),
  );
  const target = fc.array(part, { minLength: 1, maxLength: 5 }).map((parts) => JSON.stringify(parts.join("/")));
  const property = fc.asyncProperty(target, async (text) => {
    const body = `fs.rmSync(${text}); fs.readFileSync(join(homedir(), ${text})); spawn(${text}); fetch(${text}); process.env[${text}];`;
    const { capabilities } = await infer({ "index.ts": factory(body) });
    expect(capabilities.filter((each) => !isInferable(each))).toEqual([]);
    expect(capabilities.join(" ")).not.toMatch(
      /net:|env:|config:auth\.json|(read|write):\S*([~*]|\.\.|\.env|\.git|id_rsa$|\.pem$)|:\//,
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
