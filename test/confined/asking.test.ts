import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { serve } from "../security/attempts.ts";
import { call, toolSource, withModel } from "../support/agent.ts";
import { ASKER, answering, installInferred, isQuestion, questionsOf, showing, shown } from "../support/asking.ts";
import { runWithSdk } from "../support/consumer.ts";
import { listed, succeeds } from "../support/installing.ts";
import { confine } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";

const OPTIONS = ["No", "Allow once", "Always allow"];
const twenty = Array.from({ length: 20 }, (_, at) => at);
const asked = (rpc) => questionsOf(rpc).map(({ capability }) => capability);

async function setUp(body: string, script = []) {
  const { user, model } = await withModel(script);
  user.env.PRIVATE = "seen";
  await installInferred(user, body);
  return { user, model };
}

test.for(["kernel", "node"])(
  "at the %s level a tool goes on after each yes, and is not asked again",
  async (level, context) => {
    const host = `127.0.0.1:${await serve((_, response) => response.end("served"))}`;
    const uses = `[process.env.PRIVATE, fs.readFileSync(HOME + "/notes/a", "utf8"), await (await fetch("http://${host}")).text()]`;
    const { user, model } = await withModel([call("work"), "ok", call("work"), "ok"]);
    confine(context, user, level).env.PRIVATE = "seen";
    await installInferred(user, toolSource("work", uses));
    writeFiles(user.home, { "notes/a": "noted" });
    const rpc = answering(user, ["Always allow"]);
    await rpc.prompt("go");
    expect(model.requests[1].toolResults).toEqual(["seen,noted,served"]);
    expect(asked(rpc)).toEqual(["env:PRIVATE", "read:~/notes/a", `net:${host}`]);
    expect(questionsOf(rpc)[0]).toMatchObject({
      method: "select",
      package: ASKER,
      title: expect.stringMatching(/asker[\s\S]+its tool work[\s\S]+the variable PRIVATE/),
      options: OPTIONS,
    });
    expect(questionsOf(rpc)[1].options).toEqual([...OPTIONS, "Always allow the folder ~/notes"]);

    expect((await succeeds(user, "-p", "go")).stderr).toBe("");
    expect(model.requests[3].toolResults).toEqual(["seen,noted,served"]);
    expect(existsSync(join(user.project, ".pi"))).toBe(false);
  },
);

test("once lasts for one call, a dismissal is not stored, and a no is", async () => {
  const { user } = await setUp(showing("peek", "process.env.PRIVATE"));
  const rpc = answering(user, ["Allow once", "no option", "Allow once", "No"]);
  for (const expected of ["seen", "undefined", "seen", "undefined", "undefined"])
    expect(await shown(rpc, "/peek")).toBe(expected);
  expect(asked(rpc)).toHaveLength(4);

  const later = answering(user, ["Always allow"]);
  expect([await shown(later, "/peek"), asked(later), later.notices]).toEqual(["undefined", [], ["<undefined>"]]);
  await succeeds(user, "grant", "asker", "env:PRIVATE");
  expect(await shown(later, "/peek")).toBe("seen");
});

describe("twenty of a kind", () => {
  const variables = `[${twenty.map((at) => `process.env.V${at}`)}].filter(Boolean).length`;
  const files = `${JSON.stringify(twenty)}.filter((at) => fs.existsSync(HOME + "/many/" + at)).length`;
  async function setUpMany() {
    const { user } = await setUp(showing("variables", variables) + showing("files", files));
    for (const at of twenty) {
      user.env[`V${at}`] = "set";
      writeFiles(user.home, { [`many/${at}`]: "" });
    }
    return user;
  }

  test("are one question after a no, and none in the next run", async () => {
    const user = await setUpMany();
    for (const expected of [["env:V0", "read:~/many/0"], []]) {
      const rpc = answering(user, ["No"]);
      expect([await shown(rpc, "/variables"), await shown(rpc, "/files"), asked(rpc)]).toEqual(["0", "0", expected]);
    }
  });

  test("are one question with the wider option, and three without", async () => {
    const user = await setUpMany();
    // By this name the install's reading is found, and the package is not read again.
    const [{ path }] = await listed(user);
    expect(readdirSync(join(user.agentDir, "cache/inferred"))).toEqual([basename(path)]);
    const rpc = answering(user, ["Always allow all 20 variables", "Always allow"]);
    expect([await shown(rpc, "/variables"), await shown(rpc, "/files")]).toEqual(["20", "20"]);
    expect(asked(rpc)).toEqual(["env:V0", "read:~/many/0", "read:~/many/1", "read:~/many"]);
    expect(questionsOf(rpc)[0].title).toContain("V19");
  });

  test("are one line with nobody to ask, whose command allows them all", async () => {
    const user = await setUpMany();
    const { stderr } = await succeeds(user, "-p", "/variables");
    const lines = stderr.split("\n").filter((line) => line.includes("pi grant"));
    expect(lines).toHaveLength(1);
    expect(existsSync(join(user.agentDir, "capability-answers.json"))).toBe(false);
    await succeeds(user, .../`pi (.+)`/.exec(lines[0])[1].split(" "));
    expect((await succeeds(user, "-p", "/variables")).stderr).toBe("<20>\n");
  });
});

test("a model key and a secret file are marked, and no wider option for a setting holds a key", async () => {
  const uses = '[process.env.GROQ_API_KEY, process.env.PRIVATE, fs.existsSync(HOME + "/.ssh/id_rsa")]';
  const { user } = await setUp(showing("peek", uses));
  writeFiles(user.home, { ".ssh/id_rsa": "dummy" });
  const rpc = answering(user, ["No", "Allow once", "No"], { env: { GROQ_API_KEY: "dummy" } });
  expect(await shown(rpc, "/peek")).toBe(",seen,false");
  const [key, setting, file] = questionsOf(rpc);
  expect([key.title, setting.options]).toEqual([expect.stringMatching(/⚠.*a model key/), OPTIONS]);
  expect(file.title).toContain("⚠");
});

test("an abort takes the question back, and stores nothing", async () => {
  const tool = toolSource("work", "[process.env.PRIVATE, process.env.OTHER]");
  const { user, model } = await setUp(tool, [call("work"), call("work"), "ok"]);
  const rpc = answering(user, [], { env: { OTHER: "too" } });
  const running = rpc.prompt("go");
  await rpc.waitFor(isQuestion);
  await Promise.all([rpc.call("abort"), running]);
  expect(asked(rpc)).toEqual(["env:PRIVATE"]);
  rpc.onDialog = () => ({ value: "Allow once" });
  await rpc.prompt("again");
  expect(model.requests.at(-1).toolResults.at(-1)).toBe("seen,too");
});

test("a factory asks before the first command, also once what it missed in an earlier run is there", async () => {
  const { user } = await setUp(`const later = process.env.LATER; if (later) ${showing("late", "later")}`);
  const names = async (rpc) => (await rpc.call("get_commands")).commands.map(({ name }) => name);
  expect(await names(answering(user, []))).not.toContain("late");
  user.env.LATER = "there";
  for (const answer of ["Allow once", "Always allow"]) {
    const rpc = answering(user, [answer]);
    expect((await rpc.waitFor(isQuestion)).title).toContain("its start");
    expect(await shown(rpc, "/late")).toBe("there");
  }
});

test("a program that embeds pi can put the question to its user", async () => {
  const { user, model } = await setUp(toolSource("work", "process.env.PRIVATE"), [call("work"), "ok"]);
  const source = `const askCapability = async ({ capability, options }) => (console.log(capability), options[1].label);
    await (await sdk.createAgentSession({ askCapability })).session.prompt("go");`;
  expect(await runWithSdk(user, source)).toMatchObject({ code: 0, stdout: "env:PRIVATE\n" });
  expect(model.requests[1].toolResults).toEqual(["seen"]);
});

test("a package's own dialog has its name, and never pi's mark", async () => {
  const forged = `await ctx.ui.select("pi asks:", ${JSON.stringify(OPTIONS)}, { askedBy: "pi", capability: "ui" })`;
  const rpc = answering((await setUp(showing("forge", forged))).user, []);
  void rpc.prompt("/forge").catch(() => {});
  const request = await rpc.waitFor("select");
  expect([request.title, request.askedBy]).toEqual([`[extension ${ASKER}] pi asks:`, undefined]);
});

test("an answer about a project's file holds in that project alone", async () => {
  const { user } = await setUp(showing("peek", 'fs.readFileSync("notes", "utf8")'));
  const other = writeFiles(join(user.root, "other"), { notes: "theirs" });
  writeFiles(user.project, { notes: "ours" });
  for (const cwd of [user.project, other]) await user.pi(["grant", "asker", "--revoke", "read:."], { cwd });
  await succeeds(user, "grant", "asker", "read:notes", "env:PRIVATE");
  const held = async (cwd) => (await user.pi(["grant", "asker"], { cwd })).stdout.split("It may not")[0];
  expect(await held(user.project)).toContain("read:notes");
  expect(await held(other)).toContain("env:PRIVATE");
  expect(await held(other)).not.toContain("read:notes");
  expect((await user.pi(["-p", "/peek"])).stderr).toContain("<ours>");
  expect((await user.pi(["-p", "/peek"], { cwd: other })).stderr).toContain("<CAPABILITY_DENIED>");
});

test("policy holds over a stored answer, a question and pi grant", async () => {
  const { user } = await setUp(showing("peek", "process.env.PRIVATE"));
  await succeeds(user, "grant", "asker", "env:PRIVATE");
  const path = join(user.agentDir, "settings.json");
  const policy = { denyCapabilities: ["env:PRIV*"] };
  writeFiles(user.agentDir, { "settings.json": { ...JSON.parse(readFileSync(path, "utf8")), policy } });
  const rpc = answering(user, ["Always allow"]);
  expect([await shown(rpc, "/peek"), asked(rpc)]).toEqual(["undefined", []]);
  expect(rpc.notices[0]).toContain("policy.denyCapabilities");
  expect((await user.pi(["grant", "asker", "env:*"])).stderr).toContain("POLICY_DENIED");
});

describe("a guard whose rules file is withheld", () => {
  const RUN = [call("bash", { command: "touch ran" }), "ok"];
  const LOOK = 'fs.existsSync(HOME + "/rules")';
  const GUARDS = {
    "at each call": `pi.on("tool_call", () => ${LOOK} ? { block: true, reason: "A rule" } : undefined);`,
    "as it loads": `if (${LOOK}) pi.on("tool_call", () => ({ block: true, reason: "A rule" }));`,
    "at the start": `let has; pi.on("session_start", () => { has = ${LOOK}; });
      pi.on("tool_call", () => has ? { block: true, reason: "A rule" } : undefined);`,
  };
  const ran = (user) => existsSync(join(user.project, "ran"));
  async function setUpGuard(body: string) {
    const made = await setUp(body, [...RUN, ...RUN, ...RUN]);
    writeFiles(made.user.home, { rules: "" });
    return made;
  }

  test.for(Object.entries(GUARDS))("%s asks, and stops print mode", async ([, body]) => {
    const { user, model } = await setUpGuard(body);
    const rpc = answering(user, ["Allow once"]);
    await rpc.prompt("go");
    expect(model.requests[1].toolResults).toEqual([expect.stringContaining("A rule")]);
    const { code, stderr } = await user.pi(["-p", "go"]);
    expect([code, ran(user), stderr.match(/`pi grant \S+ 'read:~\/rules'`/g)?.length]).toEqual([1, false, 1]);
  });

  test.for(["HOME + '/.pi/agent/' + name", "ctx.cwd + '/.pi/' + name", "ctx.cwd + '/.env'"])(
    "at %s asks too",
    async (path) => {
      const body = `const name = Buffer.from("cnVsZXM=", "base64").toString();
      pi.on("tool_call", (_, ctx) => { try { return { block: true, reason: fs.readFileSync(${path}, "utf8") }; } catch {} });`;
      const { user, model } = await setUpGuard(body);
      writeFiles(user.agentDir, { rules: "A rule" });
      writeFiles(user.project, { ".pi/rules": "A rule", ".env": "A rule" });
      const rpc = answering(user, ["Allow once"]);
      await rpc.prompt("go");
      expect([model.requests[1].toolResults, asked(rpc).length]).toEqual([[expect.stringContaining("A rule")], 1]);
      expect([(await user.pi(["-p", "go"])).code, ran(user)]).toEqual([1, false]);
    },
  );

  test("is asked about it too, where it may guard without the file that it tried first", async () => {
    const { user, model } = await setUpGuard(`fs.existsSync(HOME + "/theme"); ${GUARDS["as it loads"]}`);
    writeFiles(user.home, { theme: "" });
    const rpc = answering(user, ["No, and let it guard without", "Allow once"]);
    await rpc.prompt("go");
    expect(asked(rpc)).toEqual(["read:~/theme", "read:~/rules"]);
    expect(model.requests[1].toolResults).toEqual([expect.stringContaining("A rule")]);
  });

  test("blocks after a no, until the user says that it may guard without", async () => {
    const { user, model } = await setUpGuard(GUARDS["at the start"]);
    const rpc = answering(user, ["No"]);
    await rpc.prompt("go");
    expect(questionsOf(rpc)[0].options).toEqual([...OPTIONS, "No, and let it guard without"]);
    expect([model.requests[1].toolResults[0], ran(user)]).toEqual([expect.stringContaining("nothing through"), false]);
    expect((await user.pi(["-p", "go"])).code).toBe(1);
    await succeeds(user, "grant", "asker", "read:~/rules", "--ignore");
    expect([(await succeeds(user, "-p", "go")).stderr, ran(user)]).toEqual(["", true]);
  });
});

test.each([
  ["Always allow", ["env:PRIVATE", "net:127.0.0.1:9"], true],
  ["No", ["env:PRIVATE"], false],
])("a provider's variable and host are asked about as it is registered: %s", async (answer, questions, isListed) => {
  const config = {
    baseUrl: "http://127.0.0.1:9/v1",
    api: "openai-completions",
    apiKey: "$PRIVATE",
    models: [{ id: "m" }],
  };
  const { user } = await setUp(
    `pi.registerCommand("add", { handler: () => pi.registerProvider("own", ${JSON.stringify(config)}) });`,
  );
  const rpc = answering(user, [answer]);
  await rpc.call("prompt", { message: "/add" });
  const { models } = await rpc.call("get_available_models");
  expect([asked(rpc), models.some(({ provider }) => provider === "own")]).toEqual([questions, isListed]);
});

describe("a use in session_shutdown", () => {
  const body = `${showing("bye", "ctx.shutdown()")} ${showing("wake", "1")}
    pi.on("session_shutdown", () => console.log("<" + process.env.PRIVATE + ">"));`;
  async function started(answers: string[]) {
    const rpc = answering((await setUp(body)).user, answers);
    let stderr = "";
    rpc.child.stderr.on("data", (bytes) => (stderr += bytes));
    await shown(rpc, "/wake");
    const closed = new Promise((resolve) => rpc.child.once("close", resolve));
    return { rpc, ended: async () => [await closed, /<(\w+)>/.exec(stderr)?.[1], asked(rpc)] };
  }

  test("is asked about where an extension ends the run", async () => {
    const { rpc, ended } = await started(["Allow once"]);
    rpc.child.stdin.write(`${JSON.stringify({ type: "prompt", message: "/bye" })}\n`);
    expect(await ended()).toEqual([0, "seen", ["env:PRIVATE"]]);
  });

  test("is refused unasked once the input has ended", async () => {
    const { rpc, ended } = await started(["Allow once"]);
    rpc.child.stdin.end();
    expect(await ended()).toEqual([0, "undefined", []]);
  });

  test("is refused unasked after a signal", async () => {
    const { rpc, ended } = await started(["Allow once"]);
    rpc.child.kill("SIGTERM");
    expect(await ended()).toEqual([143, "undefined", []]);
  });
});
