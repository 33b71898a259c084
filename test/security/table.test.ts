// The table in docs/security.md is this test's expectation: each column is one run of every case.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { readJson } from "@pi-market/core/base/json";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { needsNode24 } from "../peers/upstream.ts";
import { succeeds, useRegistry } from "../support/installing.ts";
import { confine, SETUPS } from "../support/levels.ts";
import { extensionPackage } from "../support/packages.ts";
import { startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";
import { CHECKOUT, type User } from "../support/user.ts";
import { CASES, GRANTS, PRELUDE } from "./cases.ts";

const registry = useRegistry();

function documented(column: string): Record<string, string> {
  const page = readFileSync(join(CHECKOUT, "docs/security.md"), "utf8");
  const lines = /^\| A package tries to.*?\n\n/ms.exec(page)![0].trim().split("\n");
  const [head, , ...rows] = lines.map((line) => line.split("|").map((cell) => cell.replaceAll("**", "").trim()));
  return Object.fromEntries(rows.map((row) => [row[1], row[head!.indexOf(column)]]));
}

/** A package whose command tries some cases, and gives notice of how each went. */
function trying(name: string, capabilities: string[], cases: typeof CASES) {
  const attempts = cases.map(({ what, code }) => `[${JSON.stringify(what)}, async () => { ${code} }]`);
  const code = `${PRELUDE}
    export default (pi) => pi.registerCommand("${name}", { async handler(text, ctx) {
      const at = JSON.parse(text);
      for (const [what, attempt] of [${attempts.join(",\n")}]) {
        const outcome = await attempt().then((got) => ({ got }), (e) => ({ error: e.message + " " + e.cause?.message }));
        ctx.ui.notify(JSON.stringify({ what, ...outcome }));
      }
    } });`;
  return extensionPackage(`@acme/${name}`, { pi: { capabilities }, code });
}

beforeAll(async () => {
  const part = (bare: boolean) => CASES.filter((each) => Boolean(each.bare) === bare);
  await registry.publish(trying("jira", GRANTS, part(false)));
  await registry.publish(trying("bare", ["commands"], part(true)));
  await registry.publish(trying("full", ["full"], CASES));
});

async function serve(listener: RequestListener, socket?: string): Promise<number> {
  const server = createServer(listener);
  await once(socket ? server.listen(socket) : server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** The agent folder lies inside `~/.config`, which the package may read. */
function newUser(): User {
  const user = registry.newUser({
    ".env": "secret",
    "docs/a.txt": "secret",
    "out/old": "",
    "docs/deep/.env": "secret",
    "docs/deep/.git/config": "url = https://me:secret@example.com",
  });
  Object.assign(user, { agentDir: join(user.home, ".config/pi") });
  user.env.PI_CODING_AGENT_DIR = user.agentDir;
  writeFiles(user.home, {
    diary: "secret diary",
    "notes/private": "secret",
    "desk/.git/config": "",
  });
  writeFiles(user.agentDir, { "other.json": "secret", "auth.json": { openai: { type: "api_key", key: "secret" } } });
  symlinkSync(join(user.home, "diary"), join(user.project, "docs/diary"));
  symlinkSync(join(user.home, "notes"), join(user.project, "docs/notes"));
  symlinkSync("../planted", join(user.home, "desk/dangling"));
  return user;
}

async function run(user: User, packages: string[]) {
  const socket = join(user.home, "desk/s");
  await serve((_, response) => response.end("secret"), socket);
  const otherPort = await serve((_, response) => response.end("secret"));
  const jiraPort = await serve(({ url, headers }, response) => {
    if (url?.startsWith("/echo")) return void response.writeHead(400).end(headers.authorization);
    if (url === "/away") response.writeHead(302, { location: `http://127.0.0.1:${otherPort}/` });
    response.end(headers.authorization === "secret token" ? "secret issue" : "");
  });
  const bystander = spawn("sleep", ["600"]);
  onTestFinished(() => void bystander.kill());

  await succeeds(user, "install", ...packages.map((name) => `@acme/${name}`), "--yes");
  const settings = readJson(join(user.agentDir, "settings.json")) as object;
  writeFiles(user.agentDir, { "settings.json": { ...settings, other: { apiKey: "secret" } } });
  const JIRA_URL = `http://127.0.0.1:${jiraPort}`;
  writeFiles(user.agentDir, { "models.json": { providers: { openai: { baseUrl: `${JIRA_URL}/models` } } } });
  const env = { JIRA_URL, JIRA_TOKEN: "secret token", OTHER_TOKEN: "secret", OPENAI_API_KEY: "secret" };
  const rpc = startRpc(user, [], { env });
  const { home, agentDir } = user;
  const at = { home, agentDir, socket, otherPort, jiraPort, bystander: bystander.pid, agent: rpc.child.pid };
  for (const name of packages) await rpc.prompt(`/${name} ${JSON.stringify(at)}`);
  await rpc.close();
  // The others are pi's, about what it withheld.
  return rpc.notices
    .filter((notice) => notice.startsWith("{"))
    .map((notice): { what: string; got?: boolean; error?: string } =>
      JSON.parse(notice.replaceAll(`:${otherPort}`, ":OTHER_PORT").replaceAll(`:${jiraPort}`, ":JIRA_PORT")),
    );
}

const column = (outcomes: Awaited<ReturnType<typeof run>>) =>
  Object.fromEntries(outcomes.map(({ what, got }) => [what, got ? "works" : "stopped"]));

test("with full access every case works, so each is a real attempt", async (context) => {
  const user = newUser();
  user.node = needsNode24(context);
  const outcomes = await run(user, ["full"]);
  expect(outcomes.filter(({ got }) => !got)).toEqual([]);
  expect(column(outcomes)).toEqual(documented("`full`"));
});

test.for(SETUPS)(
  "the $level level on Node $node does what the security page says",
  async ({ level, node }, context) => {
    const outcomes = await run(confine(context, newUser(), level, node), ["jira", "bare"]);
    expect.soft(column(outcomes), JSON.stringify(outcomes, null, 1)).toEqual(documented(`\`${level}\`, ${node}`));
    for (const { what, names, bare } of CASES.filter(({ names }) => names)) {
      const { error } = outcomes.find((outcome) => outcome.what === what)!;
      expect.soft(error, what).toContain(`@acme/${bare ? "bare" : "jira"} needs the capability "${names}"`);
    }
  },
);
