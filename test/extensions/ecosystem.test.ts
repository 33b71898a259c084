// The newest release of well-known npm packages, installed with `--yes` alone by someone who has used them upstream.
// pi-subagents is in test/children/packages.test.ts.
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, type TestContext, test } from "vitest";
import { type Script, startModelServer } from "../peers/model-server.ts";
import { needsNode24 } from "../peers/upstream.ts";
import { addExtension, call } from "../support/agent.ts";
import { answering, isQuestion, questionsOf } from "../support/asking.ts";
import { connectedUser } from "../support/connected.ts";
import { picture } from "../support/images.ts";
import { listed, succeeds } from "../support/installing.ts";
import { official } from "../support/mcp-bridge.ts";
import { needsProgram } from "../support/programs.ts";
import type { Rpc } from "../support/rpc.ts";
import { type Files, writeFiles } from "../support/scratch.ts";
import { settleIn } from "../support/settled.ts";

/** `files` are in the home folder before the install. */
async function withPackage(context: TestContext, name: string, script: Script, files: Files = {}) {
  needsProgram(context, "bwrap");
  const user = connectedUser();
  // On an older Node, pi would take an older release of some.
  user.node = needsNode24(context);
  settleIn(user, files);
  const model = await startModelServer(script);
  model.configure(user);
  await succeeds(user, "install", `${name}@latest`, "--yes");
  expect(await listed(user)).toMatchObject([{ name, status: "ready", inferred: true, confinement: "kernel" }]);
  const start = () => answering(user, ["Always allow"], {}, ["--model", "scripted-1"]);
  return { user, model, start, last: () => model.requests.at(-1)! };
}

/** What pi asked for, with any port left out. */
const asked = (rpc: Rpc): string[] =>
  questionsOf(rpc).map(({ title }) =>
    title
      .split("\n")[2]
      .trim()
      .replace(/port \d+/, "port N"),
  );

test("pi-aliases: /clear starts afresh and /exit ends pi", async (context) => {
  const { start, last } = await withPackage(context, "pi-aliases", ["a", "b"]);
  const rpc = start();
  for (const prompt of ["before", "/clear", "after"]) await rpc.prompt(prompt);
  expect(last().messages).toMatchObject([{ text: "after" }]);
  rpc.write({ type: "prompt", message: "/exit" });
  expect(await rpc.exited).toMatchObject({ code: 0, stderr: "" });
  expect(asked(rpc)).toEqual([]);
});

test("pi-mermaid: /pi-mermaid draws the diagram of the last reply", async (context) => {
  const diagram = "```mermaid\ngraph LR\n  Seed --> Tree\n```";
  // The package sends a message after a reply with a diagram, which costs one more turn, here as in upstream.
  const rpc = (await withPackage(context, "pi-mermaid", [diagram, " "])).start();
  await rpc.prompt("draw");
  const from = rpc.records.length;
  await rpc.prompt("/pi-mermaid");
  const { message } = await rpc.waitFor(({ message }) => message?.customType === "pi-mermaid", from);
  expect(message.details.ascii).toMatch(/│ *Seed *[│├].*Tree *│/);
  expect(asked(rpc)).toEqual([]);
});

test("pi-system-theme: the theme follows the desktop, and /system-theme saves a choice", async (context) => {
  const { user, start } = await withPackage(context, "pi-system-theme", [], {
    ".pi/agent/system-theme.json": { lightTheme: "paper", pollMs: 500 },
    ".pi/agent/themes/paper.json": { name: "paper", colors: { accent: "#654321" } },
    ".pi/agent/themes/ink.json": { name: "ink", colors: { accent: "#123456" } },
    ".config/dconf/user": "'prefer-light'",
    // As the real one does, it answers with a default where it cannot see the user's settings.
    "bin/gsettings": `#!/bin/sh\ncat ~/.config/dconf/user 2>/dev/null || echo "'default'"\n`,
  });
  chmodSync(join(user.home, "bin/gsettings"), 0o755);
  user.env.PATH = `${join(user.home, "bin")}:${user.env.PATH}`;
  addExtension(
    user,
    "which",
    'pi.registerCommand("which", { handler: (_, ctx) => ctx.ui.notify(ctx.ui.theme.name) });',
  );
  const rpc = start();
  const picks = ["Dark theme", "ink", "Save"];
  rpc.onDialog = (request) => {
    const pick = isQuestion(request) ? "Always allow" : picks.shift()!;
    return { value: request.options?.find((option: string) => option.startsWith(pick)) ?? pick };
  };
  const theme = () => rpc.prompt("/which").then(() => rpc.notices.at(-1));
  await expect.poll(theme, { timeout: 20_000, interval: 200 }).toBe("paper");
  await rpc.prompt("/system-theme");
  const saved = JSON.parse(readFileSync(join(user.agentDir, "system-theme.json"), "utf8"));
  expect(saved).toMatchObject({ darkTheme: "ink", lightTheme: "paper" });
  writeFiles(user.home, { ".config/dconf/user": "'prefer-dark'" });
  await expect.poll(theme, { timeout: 20_000, interval: 200 }).toBe("ink");
  expect(asked(rpc)).toEqual([expect.stringContaining("~/.pi/agent/system-theme.json")]);
});

test("pi-prompt-template-model: a template runs on its own model, and the usual one returns", async (context) => {
  const { user, model, start } = await withPackage(context, "pi-prompt-template-model", ["a", "b"], {
    ".pi/agent/prompts/quick.md": "---\ndescription: Quick\nmodel: other/small\n---\nBriefly: $@\n",
  });
  const other = { api: "openai-completions", baseUrl: model.baseUrl("openai-completions"), apiKey: "key" };
  addExtension(
    user,
    "other",
    `pi.registerProvider("other", ${JSON.stringify({ ...other, models: [{ id: "small" }] })});`,
  );
  const rpc = start();
  await rpc.prompt("/quick why");
  await rpc.waitFor("agent_settled");
  await rpc.prompt("and now");
  expect(model.requests.map(({ body, messages }) => [body.model, messages.at(-1)!.text])).toEqual([
    ["small", "Briefly: why"],
    ["scripted-1", "and now"],
  ]);
  expect(asked(rpc)).toEqual([]);
});

test("pi-web-access: searches with the engine of its own file, reads a page, and shrinks a picture", async (context) => {
  const wide = await picture(4000, 20).png().toBuffer();
  const page = `<html><head><title>Otters</title></head><body><article><p>${"Otters hold hands while they sleep. ".repeat(40)}</p></article></body></html>`;
  const site = createServer(({ url = "" }, response) => {
    const { pathname, searchParams } = new URL(url, origin);
    const results = [{ title: `All about ${searchParams.get("q")}`, url: `${origin}/otters`, content: "Found" }];
    const [type, body] = {
      "/search": ["application/json", JSON.stringify({ results })],
      "/wide.png": ["image/png", wide],
    }[pathname] ?? ["text/html", page];
    response.setHeader("content-type", type as string).end(body);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void site.close());
  await once(site, "listening");
  const origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;

  const script = [
    call("web_search", { query: "otters" }),
    ...["otters", "wide.png"].map((path) => call("fetch_content", { url: `${origin}/${path}` })),
    "ok",
  ];
  const { user, start, last } = await withPackage(context, "pi-web-access", script, {
    // None of the hosted services that it can fall back on.
    ".pi/web-search.json": {
      provider: "searxng",
      searxngBaseUrl: origin,
      workflow: "none",
      ssrf: { allowRanges: ["127.0.0.1/32"] },
      fetchRouting: { providers: ["http"] },
    },
  });
  const rpc = start();
  rpc.onDialog = (request) => ({ value: /connect to (?!127)/.test(request.title) ? "No" : "Always allow" });
  await rpc.prompt("go");
  expect
    .soft(last().toolResults)
    .toEqual([
      expect.stringContaining("All about otters"),
      expect.stringContaining("Otters hold hands"),
      expect.stringContaining("2000×10"),
    ]);
  expect(asked(rpc)).toEqual([expect.stringContaining("~/.pi/web-search.json"), "connect to 127.0.0.1, port N"]);
  await rpc.close();
  const { stdout } = await succeeds(user, "activity", "pi-web-access");
  expect(stdout).toMatch(/^pi-web-access@\d.*\n {2}reached +127\.0\.0\.1:\d+ .*served +session \S+ +3×/s);
  expect(stdout).not.toContain("otters");
});

test("pi-mcp-adapter: its mcp tool calls an official server", async (context) => {
  const script = [
    call("mcp", { connect: "fs" }),
    call("mcp", { tool: "fs_read_text_file", args: { path: "note" } }),
    "ok",
  ];
  const { user, start, last } = await withPackage(context, "pi-mcp-adapter", script, {
    ".pi/agent/mcp.json": { mcpServers: { fs: { ...official("filesystem", "."), command: "node" } } },
    ".pi/agent/mcp-cache.json": { version: 1, servers: {} },
  });
  writeFiles(user.project, { note: "read over MCP" });
  const rpc = start();
  await rpc.prompt("go");
  expect.soft(last().toolResults).toEqual([expect.anything(), expect.stringContaining("read over MCP")]);
  expect(asked(rpc)).toEqual(
    ["/mcp.json", "/mcp-cache.json", "server-filesystem"].map((part) => expect.stringContaining(part)),
  );
});
