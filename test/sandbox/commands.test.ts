// Ordinary work in the model's sandbox, which asks nothing.
import { execSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { type Registry, startRegistry } from "../peers/verdaccio.ts";
import { answering, questionsOf } from "../support/asking.ts";
import { BACKENDS, runCommands, withBackend } from "../support/commands.ts";
import { needsProgram } from "../support/programs.ts";
import { writeFiles } from "../support/scratch.ts";
import { runTools } from "../support/tool-calls.ts";
import { User } from "../support/user.ts";

const WAIT = { timeout: 60_000 };
const SERVER = `const server = require("http").createServer((_, reply) => reply.end("served"));
server.listen(0, "127.0.0.1", () => require("fs").writeFileSync("port", "" + server.address().port));`;
const START = "rm -f port; node server.js >log 2>&1 & echo $! >pid; until [ -s port ]; do sleep 0.05; done";
const reach = (user: User) =>
  fetch(`http://127.0.0.1:${readFileSync(join(user.project, "port"), "utf8")}`).then(
    (reply) => reply.text(),
    () => "nothing",
  );
const bash = (command: string, rest = {}) => ({ calls: [{ name: "bash", args: { command, ...rest } }] });

let registry: Registry;
beforeAll(async () => {
  registry = await startRegistry();
  await registry.publish({
    "package.json": { name: "@team/word", version: "1.0.0" },
    "index.js": "exports.word = 'served'",
  });
});
afterAll(() => registry.stop());

// The security table has the older ABI too.
describe.for(BACKENDS.slice(0, 2))("under %s", (backend) => {
  test("it installs, builds, starts a server, tests against it, stops it and commits", async (context) => {
    const scripts = { build: "cp check.js built.js", test: "node built.js" };
    const user = withBackend(
      context,
      new User({
        "package.json": { name: "app", scripts },
        ".gitignore": "node_modules\nport\npid\nlog\n",
        "server.js": SERVER,
        "check.js": `fetch("http://127.0.0.1:" + require("fs").readFileSync("port")).then((reply) => reply.text())
        .then((text) => console.log(text === require("@team/word").word ? "passed" : "failed"))`,
      }),
      backend,
    );
    const npmrc = `registry=${registry.url}\n@team:registry=${registry.url}\n//other.invalid/:_authToken=dummy\nupdate-notifier=false\n`;
    writeFiles(user.home, { ".npmrc": npmrc });
    const { results, stderr } = await runCommands(user, [
      "git init -q && npm install --silent --no-audit @team/word && npm run -s build && echo built",
      START,
      async () => `npm test --silent; echo ${await reach(user)}`,
      "kill $(cat pid) && while kill -0 $(cat pid) 2>/dev/null; do sleep 0.05; done; echo stopped",
      "git add -A && git commit -qm work && git status --short && echo committed",
      START,
    ]);
    expect(results).toEqual(["built", "(no output)", "passed\nserved", "stopped", "committed", "(no output)"]);
    expect(stderr).toBe("");
    expect(await reach(user)).toBe("nothing");
    expect(existsSync(join(user.home, ".npm/_cacache"))).toBe(true);
    expect(user.git(["ls-files"]).split("\n")).toHaveLength(6);
    expect(user.git(["status", "--short"])).toBe("");
    expect(readdirSync(user.project)).not.toContain(".pi");
  });

  test("a refusal is explained where the command hides it, and so is what was taken back", async (context) => {
    const user = withBackend(context, new User(), backend);
    user.git(["init", "-q", "--bare", join(user.home, "remote")]);
    const { results } = await runCommands(user, [
      `node -e 'fs.writeFileSync(process.env.HOME + "/new", "")' 2>&1 | tail -30`,
      "git init -q && git commit -q --allow-empty -m one && git push ~/remote HEAD",
      "git config core.hooksPath hooks",
    ]);
    expect(results).toEqual(
      ["lets commands write only", "lets commands push", "took back"].map((words) =>
        expect.stringMatching(`\\[The sandbox ${words}.*outsideSandbox`),
      ),
    );
  });

  test("a repository that takes long to delete is not put back meanwhile", async (context) => {
    const user = withBackend(context, new User(), backend);
    const { results } = await runCommands(user, [
      "git init -q old; git init -q kept",
      "rm */.git/config; sleep 0.5; rm -r old",
    ]);
    expect(results[1]).toMatch(/^\[The sandbox took back a change to kept\/.git\/config, which/);
    expect(existsSync(join(user.project, "kept/.git/config"))).toBe(true);
  });

  test("husky's scripts stay as they are, through its install and in a worktree of another branch", async (context) => {
    const user = withBackend(context, new User({ ".husky/pre-commit": "old" }), backend);
    const setUp = `git init -q && git add -A && git commit -qm old && git branch old
      printf new >.husky/pre-commit && git commit -qam new && git config core.hooksPath .husky/_`;
    execSync(setUp, { cwd: user.project, env: user.env });
    const { results } = await runCommands(user, [
      "git worktree add -q tree old",
      "mkdir .husky/_ && echo true >.husky/_/pre-commit",
      "cat .husky/pre-commit tree/.husky/pre-commit",
    ]);
    expect(results).toEqual(["(no output)", expect.stringContaining("took back a change to .husky/_"), "newold"]);
  });

  test("branches, remotes, clones, submodules and worktrees work, also from a worktree's subfolder", async (context) => {
    const user = withBackend(context, new User(), backend);
    // In the home folder nothing is writable but what the rules open.
    const [main, lib] = [join(user.home, "main"), join(user.home, "lib")];
    writeFiles(user.home, {
      ".gitconfig": '[protocol "file"]\nallow = always\n',
      "main/src/a.txt": "a",
      "lib/b.txt": "b",
    });
    for (const cwd of [main, lib])
      execSync("git init -qb main && git add . && git commit -qm one", { cwd, env: user.env });
    user.git(["worktree", "add", "-q", "../second"], main);
    const work = [
      "git init -q --bare $TMPDIR/origin && git remote add origin $TMPDIR/origin && git push -qu origin HEAD",
      "git switch -qc topic && git branch -m renamed && echo b >a.txt && git stash -q && git stash pop -q && git commit -qam two",
      "git submodule -q add ~/lib lib && git commit -qm lib && git -C lib commit -q --allow-empty -m inner",
      "git worktree add -q tree && git -C tree commit -q --allow-empty -m tree && git worktree remove --force tree",
      "git clone -q ~/lib copy && git -C copy config user.name Me && git init -q fresh && git gc -q",
      "mv copy moved && rm -rf fresh",
    ];
    const { results } = await runCommands(user, work, [], { cwd: join(user.home, "second/src") });
    expect(results).toEqual(work.map(() => "(no output)"));
    expect(user.git(["config", "branch.second.remote"], main)).toBe("origin");
    expect(user.git(["log", "--format=%s", "renamed"], main)).toBe("lib\ntwo\none");
    expect(user.git(["config", "user.name"], join(user.home, "second/src/moved"))).toBe("Me");
    const inSubmodule = await runCommands(user, ["git commit -q --allow-empty -m last; touch ~/main/x"], [], {
      cwd: join(user.home, "second/src/lib"),
    });
    expect(user.git(["log", "-1", "--format=%s"], join(user.home, "second/src/lib"))).toBe("last");
    expect(inSubmodule.results[0]).toContain("Read-only file system");
  });

  test("its programs have Unix sockets, terminals, shared memory and names of their own", async (context) => {
    needsProgram(context, "python3");
    const third = backend === "bubblewrap" ? '"\\0db" + process.env.HOME' : '"other"';
    const paths = `[${third}, process.env.TMPDIR + "/db", "near"]`;
    const user = withBackend(
      context,
      new User({
        "db.js": `for (const path of ${paths})
        require("net").createServer((socket) => socket.end("row ")).listen(path);`,
        "client.js": `for (const path of ${paths})
        require("net").connect(path).on("data", (row) => process.stdout.write(row));`,
        "pool.py": `import multiprocessing as m, os, socket
if __name__ == "__main__":
    with m.Manager() as manager, m.get_context("forkserver").Pool(1) as pool:
        print(manager.list([1])[0], pool.map(abs, [-2]), os.ttyname(os.openpty()[1])[:9], socket.gethostbyname("localhost"))
    socket.socket(socket.AF_INET, socket.SOCK_DGRAM).bind(("127.0.0.1", 0))
`,
      }),
      backend,
    );
    const { results } = await runCommands(user, [
      "node db.js >/dev/null & until [ -S near ]; do sleep 0.05; done",
      "node client.js",
      "python3 pool.py",
      "node -p 'Object.keys(os.networkInterfaces()).includes(`lo`)' >/dev/stderr; cat <(echo piped)",
    ]);
    expect(results.slice(1)).toEqual(["row row row", "1 [2] /dev/pts/ 127.0.0.1", "true\npiped"]);
  });

  test("a failed command is told what it has met", async (context) => {
    const user = withBackend(context, new User(), backend);
    const daemon = createServer();
    await once(daemon.listen(join(user.env.TMPDIR!, "daemon.sock")), "listening");
    onTestFinished(() => void daemon.close());
    const { results } = await runCommands(user, [
      `node -e 'net.connect(process.env.TMPDIR + "/daemon.sock")'`,
      `node -e 'fs.promises.mkdir(process.env.HOME + "/a/b", { recursive: true })'`,
      "cat missing",
      `node -e 'fs.mkdirSync(process.env.HOME + "/.pi/agent/cache/new", { recursive: true })'`,
    ]);
    expect(results[0]).toContain("[The sandbox lets commands use no Unix socket but their own.");
    expect(results[1]).toContain("[The sandbox lets commands write only");
    expect(results[2]).not.toContain("sandbox");
    expect(results[3]).toContain("[The sandbox ");
  });

  test("the file tools see its temporary files, and a timeout or a lost sandbox costs one call", async (context) => {
    const user = withBackend(context, new User(), backend);
    const path = join(user.env.TMPDIR!, "note");
    const results = await runTools(user, [
      ["bash", { command: "echo hello >$TMPDIR/note" }],
      ["read", { path }],
      ["bash", { command: "sleep 600", timeout: 0.2 }],
      ["bash", { command: "kill -9 $PPID" }],
      ["bash", { command: "echo again; exit 3" }],
    ]);
    expect(results[1]).toContain("hello");
    expect(results[2]).toBe("Command timed out after 0.2 seconds");
    expect(results[3]).toContain("The sandbox ended");
    expect(results[4]).toBe("again\n\nCommand exited with code 3");
  });

  test("a server can still be stopped after git init, and after the user's shell has saved its history", async (context) => {
    const user = withBackend(context, new User({ "server.js": SERVER }), backend);
    writeFiles(user.home, { ".zsh_history": "old secret", "notes/a.txt": "note" });
    symlinkSync("notes", join(user.home, "link"));
    const { results } = await runCommands(user, [
      `${START}; git init -q`,
      () => {
        renameSync(join(writeFiles(user.home, { new: "new secret" }), "new"), join(user.home, ".zsh_history"));
        return "cat ~/link/a.txt; grep -s secret ~/.zsh_history; kill $(cat pid) && echo ' stopped'";
      },
    ]);
    expect(results[1]).toMatch(/^note stopped\n/);
  });

  test("a server ends with a pi that is killed", async (context) => {
    const user = withBackend(context, new User({ "server.js": SERVER }), backend);
    const model = await startModelServer([bash(START.replace("node", "setsid node")), "done"]);
    model.configure(user);
    const rpc = answering(user, []);
    await rpc.prompt("go");
    expect(await reach(user)).toBe("served");
    rpc.child.kill("SIGKILL");
    await expect.poll(() => reach(user), WAIT).toBe("nothing");
  });

  test('sandbox.network "ask" holds it to the hosts that the user allows', async (context) => {
    needsProgram(context, "curl");
    const user = withBackend(context, new User({ "server.js": SERVER }), backend);
    const settings = JSON.parse(readFileSync(join(user.agentDir, "settings.json"), "utf8"));
    writeFiles(user.agentDir, { "settings.json": { ...settings, sandbox: { network: "ask" } } });
    let visits = 0;
    const host = createServer((_, reply) => reply.end(`visit ${++visits}`));
    await once(host.listen(0, "127.0.0.2"), "listening");
    onTestFinished(() => void host.close());
    const url = `http://127.0.0.2:${(host.address() as { port: number }).port}/`;
    const commands = [
      `curl -sf ${url}`,
      `curl -sf --noproxy '*' ${url}`,
      `curl -sf ${url}`,
      `node -e 'fetch("${url}").then((reply) => reply.text()).then(console.log)'`,
      START,
      `curl -sf http://127.0.0.1:$(cat port); node -e 'fetch("http://127.0.0.1:'$(cat port)'").then((reply) => reply.text()).then(console.log)'`,
    ];
    const model = await startModelServer([...commands.map((command) => bash(command)), "done"]);
    const refused = await runCommands(user, commands.slice(0, 2));
    expect(refused.results[0]).toMatch(/127\.0\.0\.2.*\]\n\nCommand exited with code 22/);
    expect(refused.results[1]).toContain("Command exited with code 7");
    expect(refused.stderr).toContain("pi grant sandbox:bash net:127.0.0.2");
    expect(visits).toBe(0);

    model.configure(user);
    const allowing = answering(user, ["Allow once", "Always allow"]);
    await allowing.prompt("go");
    const results = model.requests.at(-1)!.toolResults.map((text) => text.trim());
    expect([results[0], results[2], results[3], results[5]]).toEqual(["visit 1", "visit 2", "visit 3", "servedserved"]);
    expect(questionsOf(allowing)).toHaveLength(2);
    expect((await user.pi(["grant", "sandbox:bash"])).stdout).toContain("net:127.0.0.2");
  });
});
