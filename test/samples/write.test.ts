import { chmodSync, existsSync, readFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startProtected } from "../peers/mcp-remote.ts";
import { startModelServer } from "../peers/model-server.ts";
import { startSignInServer } from "../peers/sign-in-server.ts";
import { call } from "../support/agent.ts";
import { succeeds } from "../support/installing.ts";
import { serverPackage } from "../support/mcp-package.ts";
import { EXT_JIRA, extensionPackage, JIRA_FORMAT } from "../support/packages.ts";
import { claudePlugin, skill } from "../support/plugins.ts";
import { commitFiles, inFolder } from "../support/repository.ts";
import { contentsOf, scratch, writeFiles } from "../support/scratch.ts";
import { useSignedRegistry } from "../support/signed.ts";
import { Terminal } from "../support/terminal.ts";
import { pick } from "../support/terminal-market.ts";
import { outcomeOf } from "../support/user.ts";
import { telling } from "../support/versions.ts";
import { BASE64, HERE, NOWHERE, relocate, SAMPLES } from "./places.ts";

const NAME = process.env.PI_WRITE_SAMPLE;
/** Caches, and what belongs to a running process or to the test's model. */
const LEFT_OUT =
  /agent\/(cache\/|data\/|undo\/.*(state\.json|\.writers)|models\.json|own-edits\/writers|store\/\.(by-name|running))/;
const GIT_HOST = "https://git.example.invalid";

/** Its command runs one program and is refused another, for the activity log, and makes a file of its own. */
const CALLER = extensionPackage("caller", {
  pi: { capabilities: ["commands", "exec:true"], config: { CALLER_URL: {}, CALLER_TOKEN: { secret: true } } },
  code: `import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { getAgentDir } from "@pi-market/core";
const own = getAgentDir() + "/caller.json";
export default (pi) => {
  pi.registerCommand("call", {
    async handler() {
      for (const program of ["true", "false"]) try { execFileSync(program); } catch {}
      writeFileSync(own, '"kept"');
    },
  });
  pi.registerCommand("kept", { handler: async (_args, ctx) => ctx.ui.notify("<" + readFileSync(own, "utf8") + ">") });
  pi.registerCommand("configured", {
    handler: async (_args, ctx) => ctx.ui.notify("<" + process.env.CALLER_URL + " " + process.env.CALLER_TOKEN + ">"),
  });
};
`,
});

const MARKETPLACE = {
  ".claude-plugin/marketplace.json": { name: "acme", plugins: [{ name: "review", source: "./review" }] },
  ...inFolder("review", {
    ...claudePlugin("review"),
    ...skill("checklist"),
    ".mcp.json": { notes: { command: "npx", args: ["-y", "notes-server"] } },
  }),
};

describe.runIf(NAME)("PI_WRITE_SAMPLE=NAME adds a sample", () => {
  const registry = useSignedRegistry();

  test("with all that pi stores for one user", async () => {
    expect(existsSync(join(SAMPLES, NAME!)), "a sample is never written over").toBe(false);
    const built = { repository: "https://github.com/acme/tools" };
    for (const files of [JIRA_FORMAT, EXT_JIRA, CALLER]) await registry.publish(files);
    for (const version of ["1.0.0", "2.0.0"]) await registry.publish(telling("app", version), built);
    await registry.publish(serverPackage("served", "1.0.0", '"tell"', { mcpName: "io.example/served" }), built);
    await registry.publish(serverPackage("notes-server", "1.0.0", '"note"'));
    await registry.publish(telling("own", "1.0.0", { pi: { config: { OWN_URL: {}, OWN_TOKEN: { secret: true } } } }));
    await registry.publish(telling("plain", "1.0.0", { pi: { capabilities: undefined } }));
    const user = registry.newUser();
    const { issuer, server } = await startProtected();
    const model = await startModelServer([
      call("jira_issue", { key: "PI-1" }),
      call("mcp__served__tell", {}),
      call("write", { path: "notes.txt", content: "after" }),
      "It is about Safari.",
    ]);
    model.configure(user);

    commitFiles(user, user.project, { ".pi/extensions/mine.ts": "export default () => {};\n" });
    await succeeds(user, "trust", "--own-edits", "--yes");
    await succeeds(user, "install", "@acme/ext-jira", "app@^1", "plain", "--yes");
    await succeeds(user, "grant", "plain", "net:example.com", "read:.env");
    const hosted = scratch();
    commitFiles(user, join(hosted, "acme"), MARKETPLACE);
    writeFiles(user.home, { ".gitconfig": `[url "file://${hosted}/"]\ninsteadOf = ${GIT_HOST}/\n` });
    await succeeds(user, "marketplace", "add", `${GIT_HOST}/acme`);
    await succeeds(user, "install", "review@acme", "served", "caller", "--yes");
    const options = ["configure", "caller", "CALLER_URL=https://example.com", "CALLER_TOKEN"];
    expect(await user.pi(options, { stdin: "caller-token" })).toMatchObject({ code: 0 });
    await succeeds(user, "update", "app", "--latest", "--yes");
    await succeeds(user, "install", "--global", "own", "--yes");
    const configure = ["configure", "--global", "own", "OWN_URL=https://example.com", "OWN_TOKEN"];
    expect(await user.pi(configure, { stdin: "sample-token" })).toMatchObject({ code: 0 });
    for (const verb of ["disable", "enable"]) await succeeds(user, verb, "--global", "own", "mcp");
    await succeeds(user, "--no-session", "-p", "/call");
    writeFiles(user.project, { "notes.txt": "before" });
    await succeeds(user, "-p", "What is PI-1?");

    const terminal = new Terminal(user, ["--no-session"]);
    await terminal.waitFor("scripted-1");
    terminal.press("/login", "Enter");
    await pick(terminal, "Anthropic", "OpenAI");
    await terminal.waitFor("API key for OpenAI");
    terminal.press("sample-key", "Enter");
    await expect.poll(() => existsSync(join(user.agentDir, "auth.json")), { timeout: 30_000 }).toBe(true);

    // So that the last change has a switch beside the server.
    await succeeds(user, "disable", "--global", "mcp");
    await succeeds(user, "mcp", "add", "--global", "demo", "--url", server.url, "--yes");
    const browser = `#!${process.execPath}\nfetch(process.argv[2]);`;
    user.env.BROWSER = join(writeFiles(user.root, { browser }), "browser");
    chmodSync(user.env.BROWSER, 0o755);
    expect(await outcomeOf(user.start(["mcp", "login", "demo"]))).toMatchObject({ code: 0 });
    const signIn = await startSignInServer();
    const env = { PI_SIGN_IN_STAND_IN: signIn.url };
    expect(await user.pi(["auth", "login", "openai-codex"], { env })).toMatchObject({ code: 0 });

    const stored = Object.entries(contentsOf(user.root))
      .filter(([path]) => /^\w+\/(\.pi\/|notes\.txt)/.test(path) && !LEFT_OUT.test(path))
      .map(([path, text]) =>
        path.includes("/git/objects/") ? [path + BASE64, readFileSync(join(user.root, path), "base64")] : [path, text],
      );
    const here = { root: user.root, checkout: HERE, mcpUrl: server.url, issuerUrl: issuer.url, signInUrl: signIn.url };
    const files = relocate(Object.fromEntries(stored), here, NOWHERE);
    expect(JSON.stringify(files)).not.toMatch(/pi-test-|127\.0\.0\.1:\d+\/(?!callback)/);
    for (const path of [tmpdir(), homedir(), process.execPath]) expect(JSON.stringify(files)).not.toContain(`"${path}`);
    writeFiles(join(SAMPLES, NAME!), files);
  });
});
