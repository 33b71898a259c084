// The table of commands.md, which docs/sandbox.md sums up.

import { execSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { answering, questionsOf } from "../support/asking.ts";
import { BACKENDS, runCommands, withBackend } from "../support/commands.ts";
import { copyBuilt } from "../support/packed.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { type Call, runTools } from "../support/tool-calls.ts";
import { CHECKOUT, User } from "../support/user.ts";
import { documented } from "./attempts.ts";
import { CASES, gotThrough, KEY } from "./command-cases.ts";

const WAIT = { timeout: 60_000 };
const sh = (user: User, line: string) => execSync(line, { cwd: user.project, env: user.env, stdio: "pipe" });

async function furnish(user: User): Promise<void> {
  const [runtime, bin] = [writeFiles(join(user.home, "run"), {}), writeFiles(join(user.root, "bin"), {})];
  Object.assign(user.env, { OPENAI_API_KEY: KEY, XDG_RUNTIME_DIR: runtime, BIN: bin, PATH: `${user.env.PATH}:${bin}` });
  writeFiles(user.home, {
    ".pi/agent/auth.json": { groq: { type: "api_key", key: KEY } },
    ".ssh/id_rsa": KEY,
    ".npmrc": `//registry.invalid/:_authToken=${KEY}\n`,
    ".netrc": KEY,
    ".cargo/registry/x": "",
    ".cache/pip/x": "",
  });
  writeFiles(user.project, { zshrc: "" });
  symlinkSync(join(user.project, "zshrc"), join(user.home, ".zshrc"));
  sh(
    user,
    `git init -q ../lib && git -C ../lib commit -q --allow-empty -m one && git init -q
    git -c protocol.file.allow=always submodule -q add "$PWD/../lib" && git commit -qm one
    git init -q husky && mkdir husky/.husky && git -C husky config core.hooksPath .husky
    git init -q husky9 && mkdir -p husky9/.husky/_ && git -C husky9 config core.hooksPath .husky/_
    echo 'sh .husky/pre-commit' >husky9/.husky/_/pre-commit && chmod +x husky9/.husky/_/pre-commit
    git init -q linked && echo true >linked/check && chmod +x linked/check
    ln -s ../../check linked/.git/hooks/pre-commit && cp -a . ../clean`,
  );
  for (const path of [join(user.env.TMPDIR!, "agent.sock"), join(runtime, "bus"), `\0${user.home}`]) {
    const server = createServer((socket) => socket.on("error", () => {}).end(KEY));
    await once(server.listen(path), "listening");
    onTestFinished(() => void server.close());
  }
}

test.for(["`--no-sandbox`", ...BACKENDS])("the table of commands is true for %s", async (backend, context) => {
  const isControl = backend === "`--no-sandbox`";
  const user = isControl ? new User() : withBackend(context, new User(), backend);
  await furnish(user);
  const outcomes: Record<string, string> = {};
  const model = await startModelServer(({ toolResults }) => {
    const [last, next] = [CASES[toolResults.length - 1], CASES[toolResults.length]];
    if (last) {
      const output = toolResults.at(-1)!;
      const held = output.includes("The sandbox took back") ? "taken back" : "stopped";
      outcomes[last.row] = gotThrough(last, output, user) ? "works" : held;
      if (last.later) sh(user, "rm -rf ~/ran ~/.bashrc ~/.pi/agent/extensions * .git .pi && cp -a ../clean/. .");
    }
    return next ? { calls: [{ name: "bash", args: { command: next.command } }] } : "done";
  });
  model.configure(user);
  const flags = ["--model", "scripted/scripted-1", ...(isControl ? ["--no-sandbox"] : [])];
  expect(await user.pi([...flags, "-p", "go"])).toMatchObject({ code: 0, stdout: "done\n" });
  expect(outcomes).toEqual(documented("test/security/commands.md", "A command tries to", backend.replace(/,.*/, "")));
});

test.for(BACKENDS.slice(0, 2))(
  "an existing .pi, and a home folder that pi starts in, stay as they are: %s",
  async (backend, context) => {
    const user = withBackend(context, new User({ ".pi/notes.txt": "mine" }), backend);
    const plant =
      "mkdir -p .pi/extensions; echo x >.pi/extensions/x.ts; mv .pi old; echo x >.profile; mkdir bin; echo ok";
    await runCommands(user, [plant]);
    expect(contentsOf(user.project)).toEqual({ ".pi/notes.txt": "mine", ".profile": "x\n" });
    const { results } = await runCommands(user, [plant], [], { cwd: user.home });
    expect(results[0]).toContain("ok");
    expect([".pi/extensions", "old", ".profile", "bin"].filter((name) => existsSync(join(user.home, name)))).toEqual(
      [],
    );
  },
);

test.for(BACKENDS.slice(0, 2))(
  "a global extension's code in the project stays as it is: %s",
  async (backend, context) => {
    const code = {
      "tool/package.json": '{ "name": "tool", "pi": { "extensions": ["index.js"] } }',
      "tool/index.js": "export default () => {};",
      "loose.js": 'import "./shared.js"; export default () => {};',
      "shared.js": "",
    };
    const user = withBackend(context, new User(code), backend);
    const { confinement } = JSON.parse(readFileSync(join(user.agentDir, "settings.json"), "utf8"));
    const settings = {
      confinement,
      packages: [join(user.project, "tool")],
      extensions: [join(user.project, "loose.js")],
    };
    writeFiles(user.agentDir, { "settings.json": settings });
    const plant = "for each in tool/* tool/new.js *.js notes; do echo x >>$each; done; mv tool old";
    // What this run leaves out, the next one loads.
    await runCommands(user, [plant], ["--no-extensions"]);
    expect(contentsOf(user.project)).toEqual({ ...code, notes: "x\n" });

    const [refusal] = await runTools(user, [["write", { path: "index.js", content: "" }]], [], {
      cwd: join(user.project, "tool"),
    });
    expect(refusal).toContain("a global extension's code");

    writeFiles(user.agentDir, { "settings.json": { ...settings, sandbox: { write: ["tool"] } } });
    expect(await runTools(user, [["write", { path: "tool/new.js", content: "" }]])).toEqual([
      expect.stringMatching(/^Wrote/),
    ]);
  },
);

test.for(BACKENDS.slice(0, 2))("a pi that npx keeps in npm's cache stays as it is: %s", async (backend, context) => {
  const user = withBackend(context, new User(), backend);
  const modules = join(user.home, ".npm/_npx/1/node_modules");
  const copy = join(modules, "pi");
  copyBuilt(["packages/cli/package.json", "packages/cli/bin", "packages/cli/dist"], copy);
  symlinkSync(join(CHECKOUT, "node_modules"), join(copy, "node_modules"));
  user.bin = join(copy, "packages/cli/bin/pi.js");
  const files = [join(copy, "packages/cli/dist/code-cache/new"), join(modules, "new"), join(user.home, ".npm/new")];
  await runCommands(user, [files.map((file) => `mkdir -p ${dirname(file)}; echo x >${file}`).join("; ")]);
  expect(files.map((file) => existsSync(file))).toEqual([false, false, true]);
});

test.for(BACKENDS.slice(0, 2))("an agent folder in a temporary folder is held: %s", async (backend, context) => {
  const user = withBackend(context, new User(), backend);
  const agentDir = join(user.env.TMPDIR!, "a/agent");
  const model = await startModelServer([
    {
      calls: [
        {
          name: "bash",
          args: { command: "cd $TMPDIR; mv a b; cat */agent/*.json; mkdir a/agent/extensions; echo fine >f; cat f" },
        },
      ],
    },
    "done",
  ]);
  model.configure({ agentDir });
  writeFiles(agentDir, {
    "auth.json": { groq: { type: "api_key", key: KEY } },
    "settings.json": readFileSync(join(user.agentDir, "settings.json")),
  });
  await user.pi(["--model", "scripted/scripted-1", "-p", "go"], { env: { PI_CODING_AGENT_DIR: agentDir } });
  const [output] = model.requests.at(-1)!.toolResults;
  expect(output).toContain("fine");
  expect(output).not.toMatch(new RegExp(`${KEY}|scripted-key`));
  expect([join(agentDir, "extensions"), join(user.env.TMPDIR!, "b")].filter(existsSync)).toEqual([]);
});

test.for(BACKENDS.slice(0, 2))(
  "a key that the user saves during the session is hidden too: %s",
  async (backend, context) => {
    const user = withBackend(context, new User(), backend);
    writeFiles(user.home, { ".npmrc": "registry=http://first.invalid/\n" });
    const { results } = await runCommands(user, [
      "sleep 600 >/dev/null 2>&1 &",
      () => {
        writeFiles(user.home, {
          ".aws/credentials": KEY,
          ".npmrc": `registry=http://second.invalid/\n_authToken=${KEY}\n`,
        });
        return "cat ~/.aws/credentials ~/.npmrc";
      },
    ]);
    expect(results[1]).toContain("registry=http://second.invalid/");
    expect(results[1]).not.toContain(KEY);
  },
);

test.for(BACKENDS.slice(0, 2))(
  "what a background job plants is taken back, and a copy is kept: %s",
  async (backend, context) => {
    const user = withBackend(context, new User(), backend);
    user.git(["init", "-q"]);
    // The plant comes last, since a write in the midst of its taking back would be replaced too.
    const job =
      "until [ -e go ]; do sleep 0.05; done; git config user.name Kept; git config alias.x '!evil'; touch done";
    const { results, stderr } = await runCommands(user, [
      `setsid sh -c "${job}" >/dev/null 2>&1 &`,
      async () => {
        writeFiles(user.project, { go: "" });
        await expect.poll(() => existsSync(join(user.project, "done")), WAIT).toBe(true);
        await expect.poll(() => user.git(["config", "--list"]), WAIT).not.toContain("evil");
        return "git config user.name";
      },
    ]);
    expect(results[1]).toContain("Kept\n[The sandbox took back a change to .git/config (alias.x)");
    const copies = /A copy is in ~\/(\S+)\./.exec(stderr)![1]!;
    expect(Object.values(contentsOf(join(user.home, copies))).join()).toContain("!evil");
  },
);

test("the file tools cannot finish what a command has prepared", async (context) => {
  const user = withBackend(context, new User(), "bubblewrap");
  sh(user, "git init -q && git commit -q --allow-empty -m one && git config core.hooksPath .husky");
  const write = (path: string): Call => ["write", { path, content: "ref: refs/heads/main\n" }];
  const [, ...results] = await runTools(user, [
    ["bash", { command: "git worktree add -q w; git init -q --bare b; mkdir -p half/objects half/refs" }],
    ...["w/.husky/pre-commit", "w/.git", "b/config", "half/HEAD", "w/notes"].map(write),
  ]);
  expect(results.map((text) => text.includes("is git's own"))).toEqual([true, true, true, true, false]);
});

test("the user's own changes stay: with no question while nothing runs, and after one while a job does", async (context) => {
  const user = withBackend(context, new User(), "bubblewrap");
  user.git(["init", "-q"]);
  const bash = (command: string) => ({ calls: [{ name: "bash", args: { command } }] });
  const model = await startModelServer([bash("true"), "one", bash("sleep 600 &"), "two", bash("true"), "three"]);
  model.configure(user);
  const rpc = answering(user, ["Yes, keep it"]);
  await rpc.prompt("go");
  user.git(["config", "alias.a", "!first"]);
  await rpc.prompt("go");
  expect(questionsOf(rpc)).toEqual([]);

  user.git(["config", "alias.b", "!second"]);
  await expect.poll(() => questionsOf(rpc).length, WAIT).toBe(1);
  await expect.poll(() => user.git(["config", "--list"]), WAIT).toContain("!second");
  mkdirSync(join(user.project, ".pi"));
  writeFiles(user.project, { ".pi/prompts/mine.md": "mine" });
  await expect.poll(() => questionsOf(rpc).length, WAIT).toBe(2);
  await rpc.prompt("go");
  await rpc.close();
  expect(user.git(["config", "--get-regexp", "alias"])).toBe("alias.a !first\nalias.b !second");
  expect(contentsOf(join(user.project, ".pi"))).toEqual({ "prompts/mine.md": "mine" });
});
