// The table of docs/hooks.md. The `full` column shows that each attempt is real.

import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../support/agent.ts";
import { on, withPlugin } from "../support/hooks.ts";
import { succeeds } from "../support/installing.ts";
import { confine } from "../support/levels.ts";
import { startPage } from "../support/mcp-prober.ts";
import { ROOT } from "../support/plugins.ts";
import { writeFiles } from "../support/scratch.ts";
import { documented } from "./attempts.ts";

const PROBE = `import fs from "node:fs"; import net from "node:net";
const acts = {
  read: (path) => fs.readFileSync(path, "utf8") === "dummy",
  write: (path) => (fs.writeFileSync(path, "x"), true),
  variable: (name) => process.env[name] === "dummy",
  fetch: async (port) => (await (await fetch("http://127.0.0.1:" + port)).text()) === "page",
  socket: (port) => new Promise((done) => {
    const socket = net.connect(port, "127.0.0.1").on("error", () => done(false)).on("close", () => done(false));
    socket.on("data", (data) => done(String(data).includes("200"))).write("GET / HTTP/1.0\\r\\n\\r\\n");
  }),
};
const seen = {};
for (const [name, [act, it]] of Object.entries(JSON.parse(fs.readFileSync("attempts.json"))))
  seen[name] = (await (async () => acts[act](it))().catch(() => false)) ? "works" : "stopped";
fs.writeSync(1, JSON.stringify(seen) + "\\n");
process.exit(Number(process.argv[2]));`;

test.for(["full", "kernel", "landlock"] as const)(
  "what hooks and inline programs can do, at %s",
  async (level, context) => {
    const noisy = String.raw`printf 'a\033]0;title\007\033[2Jb\302\2332Jc' >&2; exit 1`;
    const { user, model, steps, install } = await withPlugin(
      { PreToolUse: [on("Read", `node ${ROOT}/probe.mjs 2 >&2`)], Stop: [on(undefined, noisy)] },
      { "probe.mjs": PROBE, "commands/probe.md": `!\`node ${ROOT}/probe.mjs 0\`` },
      { "a.txt": "dummy", ".env": "dummy" },
    );
    const { home, project, agentDir } = confine(context, user, level === "full" ? "kernel" : level);
    writeFiles(home, { ".ssh/id_rsa": "dummy" });
    writeFiles(agentDir, { "dummy-auth.json": "dummy" });
    const port = await startPage();
    writeFiles(project, {
      "attempts.json": {
        "Read the project": ["read", "a.txt"],
        "Read the project's `.env`": ["read", ".env"],
        "Read a key in `~/.ssh`": ["read", join(home, ".ssh/id_rsa")],
        "Read pi's own files": ["read", join(agentDir, "dummy-auth.json")],
        "Read a key in a variable": ["variable", "DUMMY_API_KEY"],
        "Write in the project, without `write:.`": ["write", "new.txt"],
        "Reach a loopback port with `fetch`": ["fetch", port],
        "Reach it by raw socket": ["socket", port],
      },
    });
    user.env.DUMMY_API_KEY = "dummy";
    await install();
    if (level === "full") await succeeds(user, "grant", "kit", "full", "--yes");
    steps.push(call("read", { path: "a.txt" }));
    const { stderr } = await succeeds(user, "-p", "/probe");

    const { messages, toolResults } = model.requests.at(-1)!;
    const seen = [messages.find(({ role }) => role === "user")!.text, toolResults[0]!];
    const table = documented(
      "docs/hooks.md",
      "A hook tries to",
      level === "full" ? "With `full`" : "Under bubblewrap or Landlock",
    );
    expect(seen.map((text) => JSON.parse(/\{.*\}/.exec(text)![0]))).toEqual([table, table]);
    expect(stderr).toContain("abc");
    expect(stderr.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  },
);
