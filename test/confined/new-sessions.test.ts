import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answering, installInferred, questionsOf, showing, shown } from "../support/asking.ts";
import { confine } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const header = (cwd: string) => `${JSON.stringify({ type: "session", version: 3, id: "new", cwd })}\n`;

test.for(["kernel", "node"])("at the %s level a yes lets it add a session, and change none", async (level, context) => {
  const user = confine(context, new User(), level);
  const calls = "(([call, ...rest]) => (fs[call](...rest), 'done'))(JSON.parse(args))";
  await installInferred(user, showing("fs", calls));
  const folder = join(user.agentDir, `sessions/--${user.project.slice(1).replaceAll("/", "-")}--`);
  const [old, added, other] = ["old", "added", "other"].map((name) => join(folder, `${name}.jsonl`));
  writeFiles(user.agentDir, { "sessions/--elsewhere--/a.jsonl": "" });
  writeFiles(folder, { "old.jsonl": "kept" });
  const rpc = answering(user, ["no option", "Always allow", "No"]);
  const run = (...args: string[]) => shown(rpc, `/fs ${JSON.stringify(args)}`);
  const text = header(user.project);

  expect([await run("writeFileSync", added, text), existsSync(added)]).toEqual(["CAPABILITY_DENIED", false]);
  expect(await run("writeFileSync", added, text)).toBe("done");
  for (const args of [
    ["writeFileSync", old, text],
    ["appendFileSync", added, "more"],
    ["unlinkSync", old],
    ["renameSync", added, old],
    ["mkdirSync", other],
    ["writeFileSync", other, header(user.home)],
    ["writeFileSync", other, "no session"],
    ["writeFileSync", join(folder, "../--elsewhere--/b.jsonl"), text],
  ])
    expect(await run(...args), args.join()).toBe("CAPABILITY_DENIED");
  expect([readFileSync(old, "utf8"), readFileSync(added, "utf8"), existsSync(other)]).toEqual(["kept", text, false]);
  const question = { capability: "new-sessions", title: expect.stringContaining("⚠") };
  expect(questionsOf(rpc)).toMatchObject([question, question]);
});
