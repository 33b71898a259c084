import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { answering, installInferred, questionsOf, showing, shown } from "../support/asking.ts";
import { succeeds } from "../support/installing.ts";
import { confine, LEVELS } from "../support/levels.ts";
import { startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const IMPORT = 'const cp = await import("node:child_process");';

describe.each(LEVELS)("at the %s level", (level) => {
  test("one missing program is one question, and one that does not exist is none", async (context) => {
    const user = confine(context, new User(), level);
    // Inference must not be able to read these.
    const body = `const cp = process.getBuiltinModule(["child", "process"].join("_"));
      ${showing("line", 'cp.execSync(args, { encoding: "utf8" }).trim()')}
      ${showing("file", "await new Promise((done) => cp.execFile(args, (error, out) => done(error?.code ?? out.trim())))")}`;
    await installInferred(user, body);
    const rpc = answering(user, ["Always allow", "Always allow", "No", "Always allow"]);
    expect(await shown(rpc, "/file no-such-program")).toBe("ENOENT");
    expect(await shown(rpc, "/file uname")).toBe("Linux");
    expect(await shown(rpc, "/line uname 2>/dev/null | tr L l")).toBe("linux");
    expect(await shown(rpc, "/file date")).toBe("CAPABILITY_DENIED");
    expect(await shown(rpc, "/line date")).toBe("CAPABILITY_DENIED");
    expect(await shown(rpc, "/line echo $(uname)")).toBe("Linux");
    const questions = questionsOf(rpc);
    expect(questions.map(({ capability }) => capability)).toEqual(["exec:uname", "exec:tr", "exec:date", "exec:sh"]);
  });

  test("waiting for a program is no hang, and an abort ends the program and not the process", async (context) => {
    const { user, model } = await withModel([call("slow"), call("stuck"), call("count"), "done"]);
    const confinement = { bubblewrap: level === "kernel", hangSeconds: 2 };
    writeFiles(confine(context, user, level).agentDir, { "settings.json": { confinement } });
    const body = `${IMPORT} let calls = 0;
      ${toolSource("slow", '(calls++, cp.execSync("sleep 3; echo slept"))')}
      ${toolSource("stuck", '(calls++, ctx.ui.notify("stuck"), cp.spawnSync("sleep", ["600"]).signal)')}
      ${toolSource("count", "calls")}`;
    addExtension(user, "ext", body, ["tools", "exec:sleep"]);
    const rpc = startRpc(user);
    const running = rpc.prompt("go");
    await rpc.waitFor("notify");
    await Promise.all([rpc.call("abort"), running]);
    await rpc.prompt("again");
    expect(model.requests[1].toolResults).toEqual(["slept\n"]);
    expect(model.requests.at(-1).toolResults.at(-1)).toBe("2");
  });
});

test("at the node level no variable turns a granted program into another", async (context) => {
  const user = confine(context, new User({ "bin/tool": "#!/bin/sh\necho $PATH" }), "node");
  chmodSync(join(user.project, "bin/tool"), 0o755);
  const settings = [
    { FOO: "1", GIT_PAGER: "cat", NODE_OPTIONS: "--max-old-space-size=4096", PATH: "/mine:/usr/bin" },
    { LD_PRELOAD: "/mine.so" },
    { NODE_OPTIONS: "--require /mine.js" },
    { GIT_SSH_COMMAND: "mine" },
  ];
  const body = `${IMPORT} pi.registerCommand("try", { handler() {
    const results = ${JSON.stringify(settings)}.map((env) => cp.spawnSync("bin/tool", { env }));
    console.log(JSON.stringify(results.map(({ error, stdout }) => error?.message ?? "" + stdout)));
  } });`;
  addExtension(user, "ext", body, ["commands", "exec:./bin/tool"]);
  const named = (capability: string) => expect.stringContaining(`"${capability}"`);
  const { stderr } = await succeeds(user, "-p", "/try");
  expect(JSON.parse(stderr.split("\n").find((line) => line.startsWith("[")))).toEqual([
    "/usr/bin\n",
    ...["exec:sh", "exec:node", "env:GIT_SSH_COMMAND"].map(named),
  ]);
});

test("a guard whose checker is refused lets no call through", async () => {
  const { user, model } = await withModel([call("bash", { command: "echo ran" }), "done"]);
  const gate = 'pi.on("tool_call", () => (cp.spawnSync("uname").status === 2 ? { block: true } : undefined));';
  addExtension(user, "ext", `${IMPORT} ${gate}`, ["guard"]);
  await user.pi(["-p", "go"]);
  expect(model.requests[1].toolResults).toEqual([expect.stringContaining('"exec:uname"')]);
});
