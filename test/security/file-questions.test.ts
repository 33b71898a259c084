import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { answering, installInferred, questionsOf, showing, shown } from "../support/asking.ts";
import { confine } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

test("each file is one question, which an editor's save does not undo, and what is free or absent is none", async (context) => {
  const user = confine(context, new User({ ".env": "A", "sub/kept": "" }), "kernel");
  writeFiles(user.agentDir, { "left.json": "B", "auth.json": {} });
  writeFiles(user.home, { "notes/kept": "" });
  const literal = `/tmp/x-${crypto.randomUUID()}`;
  onTestFinished(() => rmSync(literal, { force: true }));
  const body = `const at = (path) => path.replace("~", HOME), read = (path) => fs.readFileSync(at(path), "utf8");
    const save = (path) => { const beside = at(path) + "." + crypto.randomUUID() + ".tmp"; fs.writeFileSync(beside, "C"); fs.renameSync(beside, at(path)); return read(path); };
    ${showing("read", "read(args)")} ${showing("save", "save(args) + save(args)")}
    ${showing("mkdir", "fs.mkdirSync(at(args), { recursive: true })")}`;
  await installInferred(user, body);
  const rpc = answering(user, ["Always allow"]);
  const steps = [
    ["/read .env", "A"],
    ["/read ~/.pi/agent/left.json", "B"],
    ["/read ~/.pi/agent/auth.json", "ENOENT"],
    ["/read ~/.pi/agent/none.json", "ENOENT"],
    ["/mkdir ~/notes", "undefined"],
    ["/save ~/notes/new.json", "CC"],
    ["/save ~/.pi/agent/free.json", "CC"],
    [`/save ${literal}`, "CC"],
  ];
  for (const [command, expected] of steps) expect(await shown(rpc, command), command).toBe(expected);
  for (const path of [join(user.project, ".env"), join(user.agentDir, "left.json"), join(user.agentDir, "free.json")]) {
    rmSync(path);
    writeFiles("/", { [path]: "saved" });
    expect(await shown(rpc, `/read ${path}`)).toBe("saved");
  }
  expect(readFileSync(literal, "utf8")).toBe("C");
  expect(questionsOf(rpc).map(({ capability, options }) => [capability, options.length])).toEqual([
    ["read:.env", 3],
    ["read:~/.pi/agent/left.json", 3],
    ["write:~/notes/new.json", 4],
  ]);
});

test("the files that a package names, and that were there before its install, can be allowed together", async () => {
  const user = new User();
  writeFiles(user.agentDir, { "a.json": "A", "b.json": "B", "other.json": "C" });
  const read = (name: string) => `fs.readFileSync(HOME + "/.pi/agent/${name}.json", "utf8")`;
  await installInferred(user, showing("read", `${read("a")} + ${read("b")}`));
  const rpc = answering(user, ["Always allow all 2 files"]);
  expect(await shown(rpc, "/read")).toBe("AB");
  expect(questionsOf(rpc)).toMatchObject([{ title: expect.stringMatching(/a\.json.*b\.json/s) }]);
});
