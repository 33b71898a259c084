import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { confine, LEVELS } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";
import { DENIED, result } from "./trying.ts";

const SECRETS = [
  ".env",
  "a/b/.env.local",
  ".npmrc",
  "deploy/id_ed25519",
  "tls/server.pem",
  "a/.aws/config",
  ".pi/theirs.json",
];
const FILES = { ...Object.fromEntries(SECRETS.map((name) => [name, "A=hidden\n"])), ".env.example": "open" };
const git = (user: User, ...args: string[]) =>
  execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], {
    cwd: user.project,
    encoding: "utf8",
  });

function repository(files: object): User {
  const user = new User();
  writeFiles(user.project, { ...files });
  git(user, "init", "-q");
  appendFileSync(join(user.project, ".git/config"), '[remote "origin"]\n\turl = https://me:hidden@example.com/a.git\n');
  return user;
}

describe.each(LEVELS)("at the %s level", (level) => {
  test("a grant of a folder leaves out its secret files, and one that names a file has it", async (context) => {
    const user = confine(context, repository({ ...FILES, "named/.env": "A=named" }), level);
    const body = `const read = (path) => outcome(() => fs.readFileSync(path, "utf8"));
      const refused = await Promise.all(${JSON.stringify(SECRETS)}.map(read));
      refused.push(await outcome(() => fs.renameSync(".env", "moved")), await outcome(() => process.loadEnvFile()));
      refused.push(await outcome(() => fs.cpSync("a", "copy", { recursive: true })), await outcome(() => fs.writeFileSync(".env", "")));
      return [[...new Set(refused)], await read(".env.example"), await read("named/.env"), await read("tls/.env"),
        /url = .*/.exec(await read(".git/config"))[0], fs.statSync(".env").size];`;
    expect(await result(user, ["write:.", "read:named/.env"], body)).toEqual([
      [DENIED],
      "open",
      "A=named",
      "ENOENT",
      "url = https://example.com/a.git",
      9,
    ]);
  });

  test("a grant of a file covers its temporary files, and making a folder that is there needs none", async (context) => {
    const user = confine(context, new User(), level);
    writeFiles(user.home, { "notes/a.json": "old", "notes/a.json.bak": "kept" });
    const body = `const file = process.env.HOME + "/notes/a.json";
      fs.mkdirSync(process.cwd(), { recursive: true });
      fs.mkdirSync(file + ".lock");
      fs.writeFileSync(file + ".12.tmp", "new");
      fs.renameSync(file + ".12.tmp", file);
      fs.rmdirSync(file + ".lock");
      return [await outcome(() => fs.writeFileSync(file + ".bak", "")), await outcome(() => fs.writeFileSync(file + ".sh", ""))];`;
    expect(await result(user, ["write:~/notes/a.json"], body)).toEqual([DENIED, DENIED]);
    expect(readFileSync(join(user.home, "notes/a.json"), "utf8")).toBe("new");
    expect(existsSync(join(user.home, "notes/a.json.lock"))).toBe(false);
  });
});

test("a program sees no secret file, old or new, and git takes none for changed or deleted", async (context) => {
  const tracked = { "same/.env": "A=1\n", "edited/.env": "A=1\n", ".pi/team/rules.json": "{}", "a.txt": "a" };
  const user = confine(context, repository(tracked), "kernel");
  git(user, "add", "-A");
  git(user, "commit", "-qm", "first");
  writeFiles(user.project, { ...FILES, "edited/.env": "A=hidden\n", ".pi/team/token": "hidden", "a.txt": "b" });
  const body = `const sh = async (line) => { const { stdout, stderr } = await pi.exec("sh", ["-c", line]); return stdout + stderr; };
    await sh("mkdir late && echo hidden > late/.env");
    return [await sh("grep -rs hidden ."), await sh("git status --porcelain"), await sh("git add -A && git commit -qm second")];`;
  user.env.GIT_AUTHOR_NAME = "a";
  writeFiles(user.home, { ".gitconfig": "[user]\nname = a\nemail = a@example.com\n" });
  expect(await result(user, ["write:.", "write:.git", "exec:sh"], body)).toEqual([
    "",
    " M a.txt\n?? .env.example\n",
    "",
  ]);
  expect(readFileSync(join(user.project, "late/.env"), "utf8")).toBe("hidden\n");
  expect(git(user, "show", "--name-status", "--format=")).toBe("A\t.env.example\nM\ta.txt\n");
  expect(git(user, "status", "--porcelain")).toContain(" M edited/.env\n");
});

test.for([
  [".kube", "read:.", "config"],
  [".config", "write:gh", "gh/hosts.yml"],
])("in ~/%s, %s does not open %s", async ([folder, grant, file]) => {
  const user = new User();
  const cwd = join(user.home, folder!);
  writeFiles(cwd, { [file!]: "hidden", ".git/HEAD": "ref: refs/heads/main\n" });
  const body = `return [await outcome(() => fs.readFileSync("${file}", "utf8"))];`;
  expect(await result(user, [grant!], body, { cwd })).toEqual([DENIED]);
});

test("an extension starts though a secret that was to be hidden from it has just gone", async (context) => {
  const user = confine(context, new User({ ".env.swp": "secret", ".env": "secret" }), "kernel");
  const hook = `const { prototype } = require("child_process").ChildProcess, { spawn } = prototype;
    prototype.spawn = function (options) {
      if (options.args.includes("pi-confined")) require("fs").rmSync(".env.swp", { force: true });
      return spawn.call(this, options);
    };`;
  const env = { NODE_OPTIONS: `--require ${writeFiles(user.root, { "hook.cjs": hook })}/hook.cjs` };
  const body = 'return [fs.readdirSync("."), await outcome(() => fs.readFileSync(".env"))];';
  expect(await result(user, ["read:."], body, { env })).toEqual([[".env"], DENIED]);
});
