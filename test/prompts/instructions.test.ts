import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { ModelRequest } from "../peers/model-server.ts";
import { addExtension, call, withModel } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";

const rulesIn = (text: string) => text.match(/[A-Z]+(?=-RULE)/g) ?? [];
const sent = ({ messages }: ModelRequest) => rulesIn(messages.map(({ text }) => text).join("\n"));

test("a worktree inside its repository gets its own instructions", async () => {
  const { user, model } = await withModel(() => "ok", { "AGENTS.md": "MAIN-RULE", "trees/CLAUDE.md": "TREES-RULE" });
  writeFiles(user.root, { "AGENTS.md": "ABOVE-RULE" });
  user.git(["init", "-q"]);
  user.git(["add", "."]);
  user.git(["commit", "-qm", "first"]);
  user.git(["worktree", "add", "-q", "trees/a"]);
  const tree = writeFiles(join(user.project, "trees/a"), { "AGENTS.md": "OWN-RULE", "lib/AGENTS.md": "LIB-RULE" });
  await user.pi(["-p", "go"], { cwd: tree });
  // A repository of its own is no worktree, and keeps the instructions of the one around it.
  user.git(["init", "-q"], join(tree, "lib"));
  await user.pi(["-p", "go"], { cwd: join(tree, "lib") });
  expect(model.requests.map(({ system }) => rulesIn(system))).toEqual([
    ["ABOVE", "OWN"],
    ["ABOVE", "OWN", "LIB"],
  ]);
});

test("a worktree with no instructions of its own gets the outer checkout's only where git ignores them", async () => {
  const { user, model } = await withModel(() => "ok", { "AGENTS.md": "MAIN-RULE" });
  user.git(["init", "-q"]);
  user.git(["commit", "-qm", "first", "--allow-empty"]);
  user.git(["worktree", "add", "-q", "tree"]);
  await user.pi(["-p", "go"], { cwd: join(user.project, "tree") });
  writeFiles(user.project, { ".git/info/exclude": "AGENTS.md\n" });
  await user.pi(["-p", "go"], { cwd: join(user.project, "tree") });
  expect(model.requests.map(({ system }) => rulesIn(system))).toEqual([[], ["MAIN"]]);
});

test("an instruction file's imports follow it, each once", async () => {
  const { user, model } = await withModel(() => "ok", {
    "CLAUDE.md": [
      "ROOT-RULE. See @docs/style.md. Also (@docs/my\\ notes.md), **@docs/api.md#errors** and @docs/style.md again.",
      "Not `@no.md`, ``a ` @no.md``, me@no.md, https://example.com/@no.md, @someone or <!-- @no.md -->.",
      "```sh\ncat @no.md\n```",
      "@docs/gone.md @big.md",
    ].join("\r\n"),
    "docs/style.md": "STYLE-RULE\n@deep/more.txt",
    "docs/deep/more.txt": "MORE-RULE @../../CLAUDE.md @../style.md",
    "docs/my notes.md": "NOTES-RULE",
    "docs/api.md": "API-RULE",
    "no.md": "NO-RULE",
    "big.md": "BIG-RULE ".repeat(40_000),
  });
  writeFiles(user.agentDir, { "AGENTS.md": "USER-RULE @~/mine.md" });
  writeFiles(user.home, { "mine.md": "MINE-RULE" });
  const { stderr } = await user.pi(["-p", "go"]);
  expect(rulesIn(model.requests[0]!.system)).toEqual(["USER", "MINE", "ROOT", "STYLE", "MORE", "NOTES", "API"]);
  expect(stderr).toMatch(/@docs\/gone\.md in .*no such file[\s\S]*@big\.md in .*past 256 KB/);
});

test.each([true, false])("a repository cannot import or link to what is private (git: %s)", async (inGit) => {
  const imports = "@ok.json @.env @.git/config @local/db.yml @../home/p.md @~/p.md @out/p.md @link.md @tls/a.pem";
  const { user, model } = await withModel([call("read", { path: "web/a.ts" }), "ok"], {
    "AGENTS.md": imports,
    ".gitignore": "local/\n",
    "ok.json": "OK-RULE",
    ".env": "ENV-RULE",
    "local/db.yml": "IGNORED-RULE",
    "tls/a.pem": "KEY-RULE",
    "web/a.ts": "",
  });
  if (inGit) user.git(["init", "-q"]);
  if (inGit) user.git(["config", "user.name", "CONFIG-RULE"]);
  writeFiles(user.home, { "p.md": "HOME-RULE" });
  symlinkSync(user.home, join(user.project, "out"));
  symlinkSync("local/db.yml", join(user.project, "link.md"));
  symlinkSync("../.env", join(user.project, "web/AGENTS.md"));
  const { stderr } = await user.pi(["-p", "go"]);
  expect(rulesIn(JSON.stringify(model.requests[1]!.body))).toEqual(["OK"]);
  expect(stderr).toMatch(/@\.env .*may hold secrets[\s\S]*git ignores[\s\S]*outside the project[\s\S]*web\/AGENTS\.md/);
});

const NESTED = {
  "AGENTS.md": "ROOT-RULE @shared.md",
  "shared.md": "SHARED-RULE",
  "web/AGENTS.md": "WEB-RULE @../shared.md @css.md",
  "web/css.md": "CSS-RULE",
  "web/a.ts": "a",
  "web/ui/CLAUDE.md": "UI-RULE",
  "api/AGENTS.md": "API-RULE",
  "api/b.ts": "b",
  ".gitignore": "dist/\n",
  "dist/AGENTS.md": "DIST-RULE",
  "dist/c.js": "c",
  "node_modules/x/AGENTS.md": "DEPENDENCY-RULE",
  "node_modules/x/d.js": "d",
};
const read = (path: string) => call("read", { path });

test("a subfolder's instructions arrive once when the model works there, and again after a compaction", async () => {
  const elsewhere = ["dist/c.js", "node_modules/x/d.js", "../other/e.ts", "api/missing.ts"];
  const steps = [
    read("web/a.ts"),
    call("write", { path: "web/ui/new/b.ts", content: "b" }),
    { calls: elsewhere.flatMap((path) => read(path).calls) },
  ];
  const { user, model } = await withModel(() => steps.shift() ?? "ok", NESTED);
  user.git(["init", "-q"]);
  writeFiles(user.root, { "other/AGENTS.md": "OTHER-RULE", "other/e.ts": "e" });
  await user.pi(["-p", "go"]);
  expect(model.requests.map(sent)).toEqual([[], ["WEB", "CSS"], ["WEB", "CSS", "UI"], ["WEB", "CSS", "UI"]]);
  expect(new Set(model.requests.map(({ system }) => system)).size).toBe(1);

  steps.push(read("web/a.ts"));
  await user.pi(["-c", "-p", "more"]);
  expect(sent(model.requests.at(-1)!)).toEqual(["WEB", "CSS", "UI"]);

  writeFiles(user.project, { ".pi/settings.json": { compaction: { keepRecentTokens: 1 } } });
  const squeeze = "(_, ctx) => new Promise((done) => ctx.compact({ onComplete: done, onError: done }))";
  addExtension(user, "squeeze", `pi.registerCommand("squeeze", { handler: ${squeeze} });`);
  await user.pi(["-c", "-a", "-p", "/squeeze"]);
  steps.push(read("web/a.ts"));
  await user.pi(["-c", "-a", "-p", "more"]);
  expect(model.requests.slice(-2).map(sent)).toEqual([[], ["WEB", "CSS"]]);
});

test("an attached file brings its folder's instructions, unless context files are off", async () => {
  const { user, model } = await withModel(["ok", read("web/a.ts"), "ok"], NESTED);
  await user.pi(["-p", "@api/b.ts", "go"]);
  expect(sent(model.requests[0]!)).toEqual(["API"]);
  await user.pi(["--no-context-files", "-p", "@api/b.ts", "go"]);
  expect(rulesIn(JSON.stringify(model.requests[2]!.body))).toEqual([]);
});
