import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPORTER } from "../peers/mcp-reporter.ts";
import { startModelServer } from "../peers/model-server.ts";
import { projectFile, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { confine } from "../support/levels.ts";
import { claudePlugin, ROOT } from "../support/plugins.ts";
import { commitFiles } from "../support/repository.ts";
import { contentsOf, scratch } from "../support/scratch.ts";
import type { User } from "../support/user.ts";

const { publish, newUser } = useRegistry();

function pluginWith(user: User, server: object, files = {}): string {
  const repo = scratch();
  commitFiles(user, repo, { ...claudePlugin("p"), ".mcp.json": { s: server }, ...files });
  return `git+file://${repo}`;
}

test("a plugin's npx server is built where allowed, for a teammate too, and shows in pi outdated", async (context) => {
  const scripts = { postinstall: "cp source.txt built.mjs" };
  const release = (version: string) =>
    publish({
      "package.json": { name: "built-server", version, bin: "cli.mjs", scripts },
      "cli.mjs": '#!/usr/bin/env node\nimport "./built.mjs";',
      "source.txt": REPORTER,
    });
  await release("1.0.0");
  const user = newUser();
  const source = pluginWith(user, { command: "npx", args: ["-y", "built-server"] });
  expect(await refuses(user, "USAGE", "install", source, "--allow-scripts", "other", "-y")).toContain("built-server");
  const { stderr } = await succeeds(user, "install", source, "--allow-scripts", "built-server", "-y");
  expect(stderr).toMatch(/Runs scripts of.*built-server/);
  expect(projectFile(user, "settings.json").packages).toEqual([{ source, allowScripts: ["built-server"] }]);

  const mate = confine(context, newUser(contentsOf(user.project)), "kernel");
  await succeeds(mate, "install", "--frozen", "-y");
  await release("1.1.0");
  expect((await succeeds(mate, "mcp", "list")).stdout).toMatch(/p:s.*1 tool/);
  expect((await user.pi(["outdated"])).stdout).toMatch(/p:s +1\.0\.0 +1\.1\.0/);
  await refuses(user, "CONSENT_NEEDED", "update");
  await succeeds(user, "update", "-y");
  const { servers } = projectFile(user, "pi-lock.json").packages[source];
  expect(servers.s.package).toMatchObject({ version: "1.1.0", allowScripts: ["built-server"] });
});

test.for([[[]], [["--global"]]])("a plugin's server stays switched off (%j)", async ([flags], context) => {
  const user = confine(context, newUser(), "kernel");
  const model = await startModelServer(() => "done");
  model.configure(user);
  const server = { command: "node", args: [`${ROOT}/server.mjs`] };
  await succeeds(user, "install", pluginWith(user, server, { "server.mjs": REPORTER }), ...flags!, "-y");
  const isOffered = async () => {
    expect((await succeeds(user, "-p", "go")).stderr).toBe("");
    return JSON.stringify(model.requests.at(-1)!.tools).includes("mcp__p_s__report");
  };
  await succeeds(user, "-p", "/mcp disable p:s");
  expect(existsSync(join(user.project, ".pi/mcp.json"))).toBe(flags!.length === 0);
  expect(await isOffered()).toBe(false);
  await succeeds(user, "-p", "/mcp enable p:s");
  expect(await isOffered()).toBe(true);
});
