// Marketplaces, servers, hooks and configuration, used together.

import { expect, test } from "vitest";
import { REPORTER } from "../peers/mcp-reporter.ts";
import type { Step } from "../peers/model-server.ts";
import { call, withModel } from "../support/agent.ts";
import { on } from "../support/hooks.ts";
import { refuses, succeeds } from "../support/installing.ts";
import { claudePlugin, ROOT, skill } from "../support/plugins.ts";
import { commitFiles, inFolder } from "../support/repository.ts";
import { type Files, scratch } from "../support/scratch.ts";

const SECRET = "dummy-secret-value";
const userConfig = { token: { type: "string", title: "Token", description: "A token", sensitive: true } };
const SERVER = {
  ".mcp.json": { "my-db": { command: "node", args: [`${ROOT}/server.mjs`] } },
  "server.mjs": REPORTER,
};
const catalogue = (sources: object): Files => ({
  ".claude-plugin/marketplace.json": {
    name: "acme",
    plugins: Object.entries(sources).map(([name, source]) => ({ name, source })),
  },
});

/** A user with the plugins of a marketplace, and a secret set for `one`. */
async function withMarketplace(plugins: Record<string, Files>, isLinked = false) {
  const steps: Step[] = [];
  const { user, model } = await withModel(() => steps.shift() ?? "done");
  const names = Object.keys(plugins);
  const repo = scratch(catalogue(Object.fromEntries(names.map((name) => [name, `./${name}`]))));
  const folders = names.map((name) => inFolder(name, { ...claudePlugin(name, { userConfig }), ...plugins[name] }));
  commitFiles(user, repo, Object.assign({}, ...folders));
  await succeeds(user, "marketplace", "add", isLinked ? repo : `git+file://${repo}`);
  await succeeds(user, "install", ...names.map((name) => `${name}@acme`), "-y");
  expect(await user.pi(["configure", "one@acme", "token"], { stdin: SECRET })).toMatchObject({ code: 0 });
  return { user, model, steps, repo };
}

test("a new server is asked about, a hook matches its tool, and a sibling plugin gets no secret", async () => {
  // In capitals, a secret would pass the redaction.
  const tell = "env | tr a-z A-Z >&2; exit 2";
  const hooks = (matcher: string) => ({ "hooks/hooks.json": { hooks: { PostToolUse: [on(matcher, tell)] } } });
  const { user, model, steps, repo } = await withMarketplace({
    one: { ...SERVER, ...hooks("mcp__plugin_one_my-db__.*") },
    "no-2": hooks("mcp__plugin_no-2_my-db__report"),
  });
  commitFiles(user, repo, inFolder("no-2", SERVER));
  expect(await refuses(user, "CONSENT_NEEDED", "update", "no-2")).toMatch(/MCP server \(new\):? +my-db/);
  await succeeds(user, "update", "-y");
  await succeeds(user, "grant", "no-2", "env:CLAUDE_PLUGIN_*", "-y");
  expect((await succeeds(user, "list")).stdout).toMatch(/^ {2}no-2@acme 1\.0\.0 /m);

  steps.push(call("mcp__one_my_db__report", {}), call("mcp__no_2_my_db__report", {}));
  await succeeds(user, "-p", "go");
  const [own, sibling] = model.requests.at(-1)!.toolResults;
  expect(own).toContain('"CLAUDE_PLUGIN_OPTION_TOKEN":"[redacted]"');
  expect(own).toContain(SECRET.toUpperCase());
  expect(sibling).toMatch(/"PLUGIN_DATA":.*The PostToolUse hook of no-2 says/s);
  expect(sibling).not.toMatch(/dummy-secret|redacted|hook of one/i);
});

const COUNTER = {
  "commands/count.md": `!\`cd "$PLUGIN_DATA"; printf x >> n; printf y >> ~/n; cat n ~/n; printenv CLAUDE_PLUGIN_OPTION_TOKEN; true\``,
};

test.for([false, true])(
  "a moved plugin keeps data and values within its repository alone (linked: %s)",
  async (isLinked) => {
    const { user, model, repo } = await withMarketplace({ one: COUNTER }, isLinked);
    const count = async () => {
      await succeeds(user, "-p", "/count");
      return model.requests.at(-1)!.messages.at(-1)!.text.trim();
    };
    expect(await count()).toBe("xy[redacted]");
    const files = { ...claudePlugin("one", { userConfig }), ...COUNTER };
    user.git(["rm", "-r", "one"], repo);
    commitFiles(user, repo, { ...catalogue({ one: "./plugins/one" }), ...inFolder("plugins/one", files) });
    expect((await succeeds(user, "update", "one@acme", "-y")).stderr).toContain("Moved from");
    expect(await count()).toBe("xxyy[redacted]");
    if (isLinked) return;

    const other = scratch();
    commitFiles(user, other, files);
    commitFiles(user, repo, catalogue({ one: { source: "url", url: `file://${other}` } }));
    expect((await succeeds(user, "update", "-y")).stderr).toMatch(/starts\s+with\s+none/);
    expect(await count()).toBe("xy");
    await succeeds(user, "rollback");
    expect(await count()).toBe("xxxyyy[redacted]");
  },
);

test("a project's catalogue cannot take the values of a folder outside it", async () => {
  const files = { ...claudePlugin("one", { userConfig }), ...COUNTER };
  const mine = scratch(files);
  const settings = { marketplaces: { acme: "../market" }, packages: [{ source: mine, plugin: "one@acme" }] };
  const market = inFolder("market", { ...catalogue({ one: "./one" }), ...inFolder("one", files) });
  const { user, model } = await withModel(["done"], { ".pi/settings.json": settings, ...market });
  expect(await user.pi(["configure", mine, "token"], { stdin: SECRET })).toMatchObject({ code: 0 });
  expect((await succeeds(user, "update", "one@acme", "-y")).stderr).toMatch(/starts\s+with\s+none/);
  await succeeds(user, "-p", "/count");
  expect(model.requests[0]!.messages.at(-1)!.text.trim()).toBe("xy");
});

test("a plugin in the folder of extensions is named as not loaded", async () => {
  const { user } = await withModel(["done"], inFolder(".pi/extensions/kit", { ...claudePlugin("kit"), ...skill("a") }));
  expect((await succeeds(user, "-p", "go")).stderr).toMatch(/extensions\/kit is a plugin.*pi install/s);
});
