import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolSource } from "../support/agent.ts";
import { extensionPackage, type PackageOptions } from "../support/packages.ts";
import { type Files, writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const factory = (body: string, top = "") => `${top}\nexport default (pi) => {\n${body}\n};\n`;
const command = (body: string, top = "") =>
  factory(`pi.registerCommand("go", { handler: async (_args, ctx) => { ${body} } });`, top);
const tool = (name: string, parameters: string) => toolSource(name, '"ran"', `parameters: ${parameters},`);

async function check(options: PackageOptions, user = new User()) {
  writeFiles(user.project, extensionPackage("@acme/ext", options) as Files);
  const { code, stdout, stderr } = await user.pi(["ext", "check", "--json"]);
  expect(stderr).toBe("");
  return { code, ...JSON.parse(stdout) };
}

/** Level, check, a part of the message, a part of the hint. */
type Expected = [string, string, string, string];

const FAULTS: [string, PackageOptions, ...Expected[]][] = [
  [
    "a package.json that does not parse",
    { files: { "package.json": "{" } },
    ["error", "manifest", "package.json", " "],
  ],
  [
    "a package.json that only pi can read",
    { files: { "package.json": JSON.stringify(extensionPackage("a")["package.json"]).replace(/}$/, ",}") } },
    ["error", "manifest", "npm cannot read", "trailing commas"],
  ],
  [
    "a malformed manifest",
    { pi: { capabilities: ["comands"], skils: [] }, manifest: { version: "one", keywords: [] } },
    ["error", "manifest", 'the version "one"', '"0.1.0"'],
    ["warning", "manifest", "`pi search` will not find", 'Add "pi-package"'],
    ["error", "manifest", '"pi.skils"', 'Rename it to "skills"'],
    ["error", "manifest", 'Unknown capability "comands"', 'Did you mean "commands"'],
  ],
  ["a peer that is no range", { pi: { peer: "soon" } }, ["error", "peer", '"soon"', 'Write a range such as "^1.']],
  [
    "a peer that does not fit, and an entry that does not exist",
    { pi: { peer: "^99.0.0", extensions: ["./dist/index.js"] } },
    ["error", "peer", '"^99.0.0", and this is pi', 'such as "^1.'],
    ["error", "manifest", "./dist/index.js, which does not exist", "build first"],
  ],
  [
    "no peer, and nothing to load",
    { pi: { peer: undefined, extensions: [] } },
    ["warning", "peer", 'no "pi.peer"', 'Set "pi.peer"'],
    ["error", "manifest", "has no extensions", "List its entry"],
  ],
  [
    "files that the tarball lacks, or should",
    {
      manifest: { files: [".env"] },
      code: command("ctx.ui.notify(word)", 'import { word } from "./lib/word.js";'),
      files: { "lib/word.ts": 'export const word = "hi";', ".env": "TOKEN=1" },
    },
    ["error", "tarball", "index.ts is needed", 'Add "index.ts", or its folder, to the list "files"'],
    ["error", "tarball", "lib/word.ts is needed", '"files"'],
    ["error", "tarball", ".env would be published", "Leave it out"],
  ],
  [
    "an entry that .gitignore hides, and dependencies that no user can have",
    {
      files: { ".gitignore": "index.ts" },
      manifest: {
        dependencies: { "@sinclair/typebox": "^0.34.0", "@mariozechner/pi-ai": "*", near: "file:../near" },
        peerDependencies: { "@pi-market/core": "*" },
      },
    },
    ["error", "dependencies", '@sinclair/typebox is in "dependencies"', 'Move it to "peerDependencies"'],
    ["error", "dependencies", '@mariozechner/pi-ai is in "dependencies"', 'Move it to "peerDependencies"'],
    ["error", "dependencies", "only this machine has", "Publish it"],
    ["warning", "dependencies", "the peer @pi-market/core", '"optional": true'],
    ["error", "tarball", "index.ts is needed", ".gitignore"],
  ],
  [
    "imports that pi does not supply, and an unknown event",
    {
      manifest: { devDependencies: { chalk: "*" } },
      code: factory(
        `pi.on("sesion_start", () => AuthStorage);
        pi.registerCommand("go", { handler: async () => {
          await import("chalk"); await import("left-pad/x"); await import("@earendil-works/pi-ai/dist/x.js"); await import("./gone.ts");
        } });`,
        'import { AuthStorage } from "@earendil-works/pi-coding-agent";',
      ),
    },
    ["error", "imports", 'chalk, which is only in "devDependencies"', "npm install --save-prod chalk"],
    ["error", "imports", "left-pad/x, which pi does not supply", "`npm install left-pad`"],
    ["error", "imports", "pi-ai/dist/x.js, which pi does not supply", "Import from @earendil-works/pi-ai,"],
    ["error", "imports", "./gone.ts, which does not exist", "Correct the path"],
    ["warning", "imports", 'index.ts imports "AuthStorage"', "undefined at run time"],
    ["warning", "events", 'index.ts:3 listens for "sesion_start"', 'Did you mean "session_start"'],
  ],
  [
    "tool schemas that a provider would reject",
    {
      pi: { capabilities: ["full"] },
      code: factory(
        [
          tool("either", "Type.Union([Type.Object({}), Type.Object({ a: Type.String() })])"),
          tool("text", "Type.String()"),
          tool("odd", 'Type.Object({ "a b": Type.Date(), pair: Type.Tuple([Type.Number()]) })'),
          tool(
            "raw",
            '{ type: "object", properties: { a: { type: "array", required: true }, b: { $ref: "#/$defs/b" } } }',
          ),
        ].join("\n"),
        'import { Type } from "@sinclair/typebox";',
      ),
    },
    ["error", "schema", 'either: parameters has "anyOf" at the top', "Type.Object"],
    ["error", "schema", 'text: parameters is not of the type "object"', "Type.Object"],
    ["error", "schema", 'named "a b"', "letters, digits"],
    ["error", "schema", 'the type "Date"', "Use one of"],
    ["error", "schema", "parameters.pair is a tuple", "Type.Array"],
    ["error", "schema", 'parameters.a is an array with no "items"', "Type.Array"],
    ["error", "schema", '"required" that is no list', '"required": ["key"]'],
    ["error", "schema", '"#/$defs/b"', "Write it out"],
  ],
  [
    "a confined tool whose parameters are no object",
    { pi: { capabilities: ["tools"] }, code: factory(tool("text", '{ type: "string" }')) },
    ["error", "schema", "parameters.type", "Type.Object"],
  ],
  [
    "code that does not compile",
    { code: "\nexport default (pi => {" },
    ["error", "load", "index.ts:2 does not compile", "syntax"],
  ],
  ["a factory that throws", { code: factory('throw new Error("boom");') }, ["error", "load", "boom", "only register"]],
  ["no default export", { code: "export const x = 1;" }, ["error", "load", "no default export", "export default"]],
  [
    "a skill that would be skipped",
    { pi: { skills: ["./skills"] }, files: { "skills/a/SKILL.md": "---\nname: a\n---\nText" } },
    ["error", "load", "has no description", "frontmatter"],
  ],
  [
    "a capability that the load needs",
    { code: factory(toolSource("t")) },
    ["error", "capabilities", 'Loading it needs "tools" for pi.registerTool', 'Add "tools" to "pi.capabilities"'],
  ],
  [
    "capabilities that only the source shows a need of",
    {
      pi: { capabilities: ["commands", "observe"] },
      code: factory(
        `pi.on("tool_call", () => ({ block: true }));
        pi.on("tool_call", (event) => { event.input.command = "ls"; });
        pi.registerCommand("go", { handler: async (_args, ctx) => {
          ctx.ui.setStatus("a", process.env.TOKEN);
          await pi.exec("git", []); await fetch(\`\${API}/x\`); writeFileSync("notes.md", ""); new (await import("node:worker_threads")).Worker("x");
        } });`,
        'import { writeFileSync } from "node:fs"; const API = "https://api.example.com";',
      ),
    },
    ["warning", "capabilities", 'index.ts:3 needs "guard" for that reply', 'Add "guard"'],
    ["warning", "capabilities", 'index.ts:4 needs "steer" for changing', 'Add "steer"'],
    ["warning", "capabilities", "ui.setStatus", 'Add "ui"'],
    ["warning", "capabilities", "process.env.TOKEN", 'Add "env:TOKEN"'],
    ["warning", "capabilities", "pi.exec", 'Add "exec:git"'],
    ["warning", "capabilities", "fetch", 'Add "net:api.example.com"'],
    ["warning", "capabilities", "writeFileSync", 'Add "write:notes.md"'],
    ["warning", "capabilities", "worker_threads.Worker", 'declare "full"'],
  ],
  [
    "capabilities that are never used",
    {
      pi: { capabilities: ["commands", "env:A", "env:B", "net:example.com", "observe", "steer"] },
      code: command("/* pi.sendMessage() */ ctx.ui.notify(ctx.getSystemPrompt() + process.env.A);"),
    },
    ["warning", "capabilities", '"env:B" is declared', "Take it out"],
    ["warning", "capabilities", '"net:example.com" is declared', "Take it out"],
    ["warning", "capabilities", '"steer" is declared', "Take it out"],
  ],
  [
    "full where less would do",
    { pi: { capabilities: ["full"] } },
    ["warning", "capabilities", '"full" is declared', '["commands"]'],
  ],
];

test.each(FAULTS)("finds %s, and says how to mend it", async (_, options, ...expected) => {
  const { code, ok, findings } = await check(options);
  expect(findings).toEqual(
    expected.map(([level, check, message, hint]) => ({
      level,
      check,
      message: expect.stringContaining(message),
      hint: expect.stringContaining(hint),
    })),
  );
  const fails = expected.some(([level]) => level === "error");
  expect({ code, ok }).toEqual({ code: Number(fails), ok: !fails });
});

test("a sound package has no findings, and nothing but its extension runs", async () => {
  const user = new User();
  const witness = join(user.root, "ran");
  const touch = `touch ${witness}`;
  const loose = `import { writeFileSync } from "node:fs"; writeFileSync(${JSON.stringify(witness)}, "");`;
  const result = await check(
    {
      // Only the load can tell that taking a built-in tool's name needs steer.
      pi: { capabilities: ["tools", "steer", "env:JIRA_*", "net:$JIRA_URL", "write:notes"] },
      manifest: { scripts: { prepare: touch, prepack: touch, postpack: touch } },
      code: `\uFEFF${factory(
        `${toolSource("read", "await fetch(process.env.JIRA_URL + args.key)")} pi.on("tool_result", () => ({ content: [] }));
        new AbortController().abort(); if (pi.never) writeFileSync("notes/a.md", "");`,
        'import { writeFileSync } from "node:fs"; import { Only } from "types-only"; let a: Only;',
      ).replaceAll("\n", "\r\n")}`,
      files: { ".pi/extensions/loose.ts": loose },
    },
    user,
  );
  expect(result).toMatchObject({ code: 0, findings: [], tools: ["read"] });
  expect([existsSync(witness), existsSync(join(user.project, "notes"))]).toEqual([false, false]);
});

test("proposes a manifest that then passes", async () => {
  const code = factory(`${toolSource("bash", "process.env.TOKEN")} pi.on("message_end", () => {});`);
  const user = new User({
    "package.json": { name: "old", version: "1.0.0", keywords: ["pi-package"] },
    "extensions/old.ts": code,
  });
  const { stdout } = await user.pi(["ext", "check"]);
  const proposed = JSON.parse(`{${/ {2}"pi": \{.*\n {2}\}/s.exec(stdout)![0]}}`);
  expect(proposed.pi).toEqual({
    peer: expect.stringMatching(/^\^1\./),
    extensions: ["./extensions"],
    capabilities: ["env:TOKEN", "steer", "tools"],
  });
  const json = JSON.parse(readFileSync(join(user.project, "package.json"), "utf8"));
  writeFiles(user.project, { "package.json": { ...json, ...proposed } });
  expect(await user.pi(["ext", "check", "project"], { cwd: user.root })).toMatchObject({
    code: 0,
    stdout: "old@1.0.0: nothing is wrong. It registers bash.\n",
  });
});

test("--write keeps the file's layout, lists what an install would ask for, and says what is left", async () => {
  const code = command(
    'await pi.exec("git", ["log"]); await fetch("https://api.example.com/" + process.env.TOKEN); await fetch(_args);',
  );
  const before = [
    "{",
    '\t"name": "bare", "version": "1.0.0",',
    '\t"keywords": [ "pi-package" ],',
    '\t"pi": {',
    '\t\t"peer": "^1.0.0",',
    '\t\t"extensions": ["./index.ts"]',
    "\t}",
    "}",
    "",
  ].join("\r\n");
  const user = new User({ "package.json": before, "index.ts": code });
  const read = () => readFileSync(join(user.project, "package.json"), "utf8");
  const { code: status, stdout } = await user.pi(["ext", "check", "--write"]);
  expect(stdout).toMatch(/^Wrote to .*index\.ts:3 may need "net:HOST" for fetch.*nothing is wrong/s);
  const capabilities = ["commands", "env:TOKEN", "exec:git", "net:api.example.com", "read:."];
  expect([status, JSON.parse(read()).pi.capabilities]).toEqual([0, capabilities]);
  expect(read().replace(/,\r\n\t\t"capabilities": \[[^\]]*\]/, "")).toBe(before);

  writeFiles(user.project, { "index.ts": command('ctx.ui.setStatus("a", "b");') });
  const again = JSON.parse((await user.pi(["ext", "check", "--write", "--json"])).stdout);
  expect(again.written.capabilities).toEqual(["ui"]);
  expect(JSON.parse(read()).pi.capabilities).toEqual([...capabilities, "ui"]);
});
