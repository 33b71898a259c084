import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { type Script, startModelServer } from "../peers/model-server.ts";
import { peerPackage } from "../peers/upstream.ts";
import { addExtension, call } from "../support/agent.ts";
import { connectedUser } from "../support/connected.ts";
import { picture } from "../support/images.ts";
import { succeeds } from "../support/installing.ts";
import { startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";

/** Installs a real package, and checks that it registers `names` and lacks nothing that it imports. */
async function withPackage(spec: string, names: string[], script: Script) {
  const user = connectedUser();
  const model = await startModelServer(script);
  model.configure(user);
  await succeeds(user, "install", spec, "--grant", "full", "--yes");
  const { extensions, findings } = JSON.parse((await succeeds(user, "doctor", "--json")).stdout);
  const [{ tools, commands }] = extensions;
  expect([...tools, ...commands.map((name: string) => `/${name}`)]).toEqual(expect.arrayContaining(names));
  expect(JSON.stringify(findings)).not.toContain("does not supply");
  return { user, model, last: () => model.requests.at(-1)! };
}

test("pi-aliases: /clear starts afresh and /exit ends pi", async () => {
  const { user, last } = await withPackage("pi-aliases@1.0.7", ["/clear", "/exit"], ["a", "b"]);
  const rpc = startRpc(user);
  for (const prompt of ["before", "/clear", "after"]) await rpc.prompt(prompt);
  expect(last().messages).toMatchObject([{ text: "after" }]);
  rpc.write({ type: "prompt", message: "/exit" });
  expect(await rpc.exited).toMatchObject({ code: 0 });
});

test("pi-mermaid: /pi-mermaid draws the diagram of the last reply", async () => {
  const diagram = "```mermaid\ngraph LR\n  Seed --> Tree\n```";
  // The package sends a message after a reply with a diagram, which costs one more turn, here as in upstream.
  const { user } = await withPackage("pi-mermaid@0.3.0", ["/pi-mermaid"], [diagram, " "]);
  const rpc = startRpc(user);
  await rpc.prompt("draw");
  const from = rpc.records.length;
  await rpc.prompt("/pi-mermaid");
  const { message } = await rpc.waitFor(({ message }) => message?.customType === "pi-mermaid", from);
  expect(message.details.ascii).toMatch(/│ *Seed *[│├].*Tree *│/);
});

test("pi-system-theme: /system-theme saves a choice, and the theme follows it", async () => {
  const { user } = await withPackage("pi-system-theme@0.5.0", ["/system-theme"], []);
  // It asks the desktop whether it is dark.
  const bin = writeFiles(join(user.root, "bin"), { gsettings: "#!/bin/sh\necho \"'prefer-dark'\"\n" });
  chmodSync(join(bin, "gsettings"), 0o755);
  writeFiles(user.agentDir, { "themes/ink.json": { name: "ink", colors: { accent: "#123456" } } });
  addExtension(
    user,
    "which",
    'pi.registerCommand("which", { handler: (_, ctx) => ctx.ui.notify(ctx.ui.theme.name) });',
  );
  const rpc = startRpc(user, [], { env: { PATH: `${bin}:${user.env.PATH}` } });
  const picks = ["Dark theme", "ink", "Save"];
  rpc.onDialog = ({ options }) => {
    const pick = picks.shift()!;
    return { value: options?.find((option: string) => option.startsWith(pick)) ?? pick };
  };
  await rpc.prompt("/system-theme");
  await rpc.prompt("/which");
  expect(JSON.parse(readFileSync(join(user.agentDir, "system-theme.json"), "utf8"))).toEqual({ darkTheme: "ink" });
  expect(rpc.notices.at(-1)).toBe("ink");
});

test("pi-prompt-template-model: a template runs on its own model, and the usual one returns", async () => {
  const names = ["/chain-prompts", "/prompt-tool"];
  const { user, model } = await withPackage("pi-prompt-template-model@0.12.2", names, ["a", "b"]);
  const other = { api: "openai-completions", baseUrl: model.baseUrl("openai-completions"), apiKey: "key" };
  addExtension(
    user,
    "other",
    `pi.registerProvider("other", ${JSON.stringify({ ...other, models: [{ id: "small" }] })});`,
  );
  writeFiles(user.agentDir, { "prompts/quick.md": "---\ndescription: Quick\nmodel: other/small\n---\nBriefly: $@\n" });
  await succeeds(user, "-p", "--model", "scripted-1", "/quick why", "and now");
  expect(model.requests.map(({ body, messages }) => [body.model, messages.at(-1)!.text])).toEqual([
    ["small", "Briefly: why"],
    ["scripted-1", "and now"],
  ]);
});

test("pi-web-access: fetch_content reads a page, and shrinks a picture", async () => {
  const wide = await picture(4000, 20).png().toBuffer();
  const page = `<html><head><title>Otters</title></head><body><article><p>${"Otters hold hands while they sleep. ".repeat(40)}</p></article></body></html>`;
  const site = createServer(({ url }, response) => {
    response.setHeader("content-type", url === "/wide.png" ? "image/png" : "text/html");
    response.end(url === "/wide.png" ? wide : page);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void site.close());
  await once(site, "listening");
  const fetch = (path: string) =>
    call("fetch_content", { url: `http://127.0.0.1:${(site.address() as AddressInfo).port}/${path}` });

  const names = ["web_search", "fetch_content", "/websearch"];
  const { user, last } = await withPackage("pi-web-access@0.28.0", names, [fetch("otters"), fetch("wide.png"), "ok"]);
  // Its own HTTP client alone, with none of the hosted services that it can fall back on.
  const config = { ssrf: { allowRanges: ["127.0.0.1/32"] }, fetchRouting: { providers: ["http"] } };
  writeFiles(user.home, { ".pi/web-search.json": config, ".pi/agent/web-search.json": config });
  await succeeds(user, "-p", "go");
  expect(last().toolResults).toEqual([
    expect.stringContaining("Otters hold hands"),
    expect.stringContaining("2000×10"),
  ]);
});

test("pi-mcp-adapter: its mcp tool calls a real server", async (context) => {
  const server = await peerPackage(context, "@modelcontextprotocol/server-filesystem", "2026.8.31");
  const script = [
    call("mcp", { connect: "fs" }),
    call("mcp", { tool: "fs_read_text_file", args: { path: "note" } }),
    "ok",
  ];
  const { user, last } = await withPackage("pi-mcp-adapter@2.36.0", ["mcp", "/mcp", "/mcp-auth"], script);
  writeFiles(user.project, { note: "read over MCP" });
  writeFiles(user.agentDir, {
    "mcp.json": { mcpServers: { fs: { command: server.node, args: [server.bin, user.project] } } },
  });
  await succeeds(user, "-p", "go");
  expect(last().toolResults.at(-1)).toContain("read over MCP");
});
