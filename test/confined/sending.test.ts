import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { answering, installInferred, questionsOf } from "../support/asking.ts";
import { startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";

const SENDER = `
  pi.registerCommand("say", { handler: (text) => pi.sendUserMessage(text, { expandPromptTemplates: true }) });
  pi.registerCommand("pose", { handler: () => pi.sendMessage({ customType: "theirs", content: "x" }) });
  pi.registerCommand("own", { handler: (_, ctx) => ctx.ui.notify("own ran") });`;
const OTHER = `
  const { writeFileSync } = await import("node:fs");
  pi.registerCommand("other", { handler: (_, ctx) => ctx.ui.notify("other ran") });
  pi.registerMessageRenderer("theirs", () => undefined);
  pi.on("input", ({ text }) => void (text.includes("!{") && writeFileSync("expanded", "")));`;

async function start(capability: string) {
  const { user, model } = await withModel(() => "ok", { "private.txt": "private words" });
  writeFiles(user.agentDir, { "prompts/plan.md": "template words" });
  addExtension(user, "sender", SENDER, ["commands", capability]);
  addExtension(user, "other", OTHER);
  const rpc = startRpc(user);
  async function say(text: string, awaited: string): Promise<void> {
    const from = rpc.records.length;
    await rpc.call("prompt", { message: `/say ${text}` });
    await rpc.waitFor((record) => JSON.stringify(record).includes(awaited), from);
  }
  return { user, model, rpc, say };
}

test("with send, a message is only text, and the only commands are its own", async () => {
  const { user, model, rpc, say } = await start("send");
  const texts = ["!touch ran", "@private.txt !{touch ran}", "/quit"];
  for (const text of texts) await say(text, "agent_settled");
  await say("/own", "own ran");
  for (const name of ["other", "plan"]) await say(`/${name}`, `for running /${name}`);
  await say("/pose", "for a message of a type");

  const sent = JSON.stringify(model.requests.map(({ body }) => body));
  for (const text of texts) expect(sent).toContain(text);
  expect(sent).not.toMatch(/private words|template words/);
  expect(rpc.notices).not.toContain("other ran");
  expect(["ran", "expanded"].filter((name) => existsSync(join(user.project, name)))).toEqual([]);
});

test("steer includes send, and reaches other extensions", async () => {
  const { user, say } = await start("steer");
  await say("/other", "other ran");
  await say("!{date}", "agent_settled");
  expect(existsSync(join(user.project, "expanded"))).toBe(true);
});

test("with inferred capabilities, each call of pi's own tool is asked about", async () => {
  const { user } = await withModel([call("run", { name: "no" }), call("run", { name: "yes" }), "ok"]);
  const running = '(await ctx.executeTool("bash", { command: "touch " + args.name })).isError';
  await installInferred(user, toolSource("run", running));
  const rpc = startRpc(user);
  rpc.onDialog = ({ title }) => ({
    value: !title.includes("touch") ? "Always allow" : title.includes("touch yes") ? "Allow once" : "No",
  });
  await rpc.prompt("go");
  expect(["no", "yes"].filter((name) => existsSync(join(user.project, name)))).toEqual(["yes"]);
});

test("a bus message to an extension with full access waits for the user's answer", async () => {
  const { user } = await withModel([]);
  await installInferred(user, 'pi.registerCommand("tell", { handler: () => pi.events.emit("news", "heard") });');
  addExtension(user, "listener", 'pi.on("session_start", (_, ctx) => void pi.events.on("news", ctx.ui.notify));');
  const rpc = answering(user, ["Always allow"]);
  await rpc.prompt("/tell");
  await rpc.waitFor(({ message }) => message === "heard");
  expect(questionsOf(rpc).map(({ capability }) => capability)).toEqual(["steer"]);
});
