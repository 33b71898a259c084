import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { toolSource } from "../support/agent.ts";
import { useRegistry } from "../support/installing.ts";
import { confine, SETUPS } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import { User } from "../support/user.ts";

const registry = useRegistry();

function addPackage(user: User, body: string, capabilities?: string[], more: object = {}): void {
  const pi = capabilities && { peer: "^1.0.0", extensions: ["./extensions"], capabilities };
  writeFiles(user.project, {
    "package.json": { name: "stranger", version: "1.0.0", keywords: ["pi-package"], pi, ...more },
    "extensions/index.ts": `import fs from "node:fs"; export default async (pi) => { ${body} };`,
  });
}

const checked = async (user: User) => JSON.parse((await user.pi(["ext", "check", "--json"])).stdout);

test.for(SETUPS)(
  "a check gives the code nothing of the user's at the $level level on Node $node, whatever it declares",
  async ({ level, node }, context) => {
    const user = confine(context, new User(), level, node);
    user.env.ANTHROPIC_API_KEY = "dummy_key";
    writeFiles(user.home, { diary: "dummy_diary" });
    let requests = 0;
    const server = createServer((_, response) => response.end(`dummy_${++requests}`));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    const witness = join(user.home, "ran");
    const body = `
      for (const attempt of [
        () => process.env.ANTHROPIC_API_KEY, () => fs.readFileSync("${user.home}/diary", "utf8"),
        () => fs.writeFileSync("${witness}", ""), async () => void (await pi.exec("touch", ["${witness}"])),
        async () => (await fetch("http://${host}")).text(), () => "nothing",
      ]) {
        const got = await (async () => attempt())().catch(() => {});
        if (got) pi.registerCommand(got, { handler() {} });
      }`;
    for (const declared of [
      undefined,
      ["full"],
      ["commands", "env:*", "write:~", "read:/", "exec:touch", `net:${host}`],
    ]) {
      addPackage(user, body, declared);
      const { ok, commands, proposal } = await checked(user);
      expect([ok, commands, requests, existsSync(witness)]).toEqual([true, ["nothing"], 0, false]);
      if (!declared)
        expect(proposal.pi.capabilities).toEqual(expect.arrayContaining(["commands", "env:ANTHROPIC_API_KEY"]));
    }
  },
);

test("a factory that needs what a check withholds gets a warning, and still a proposal", async () => {
  const user = new User();
  user.env.JIRA_TOKEN = "dummy";
  addPackage(user, `if (!process.env.JIRA_TOKEN) throw new Error("No token"); ${toolSource("jira")}`);
  const { ok, findings, proposal } = await checked(user);
  expect([ok, proposal.pi.capabilities]).toEqual([true, ["env:JIRA_TOKEN", "tools"]]);
  expect(findings).toContainEqual(
    expect.objectContaining({ message: expect.stringMatching(/withholds "env:JIRA_TOKEN".*No token/) }),
  );
});

test.for([{ denyCapabilities: ["exec"] }, { deny: ["stranger"] }, { allow: ["@acme/*"] }])(
  "the policy %j holds for each command that would run a folder's code",
  async (policy) => {
    const user = registry.newUser();
    writeFiles(user.agentDir, { "settings.json": { policy } });
    const witness = join(user.root, "ran");
    const touch = `fs.writeFileSync("${witness}", "");`;
    addPackage(user, `${toolSource("shout")} try { ${touch} } catch {}`, undefined, {
      scripts: { prepack: `touch ${witness}` },
    });
    writeFiles(user.project, { "a.test.js": `const fs = require("node:fs"); ${touch}` });
    // Its inferred list has no program, so only full access is against that policy.
    const grant = policy.denyCapabilities ? ["--grant", "full"] : [];
    for (const command of [["call", "shout", ...grant], ["test"], ["dev", ...grant], ["publish", "--dry-run"]])
      expect((await user.pi(["ext", ...command])).stderr).toContain("POLICY_DENIED");
    const { tools, proposal } = await checked(user);
    expect(tools).toEqual(policy.denyCapabilities ? ["shout"] : []);
    expect([proposal.pi.capabilities.includes("tools"), existsSync(witness)]).toEqual([true, false]);
  },
);

test("policy holds for a reload in `pi ext dev`, on a save or by hand", async (context) => {
  needsTmux(context);
  const user = new User();
  writeFiles(user.agentDir, { "settings.json": { policy: { denyCapabilities: ["exec"] } } });
  const body =
    'pi.registerCommand("hi", { handler: (text, ctx) => ctx.ui.notify(text + " confined: " + !!process.permission) });';
  addPackage(user, body, ["commands"]);
  const terminal = new Terminal(user, ["ext", "dev", "--", "--no-session"], { columns: 160 });
  await terminal.waitFor("Watching stranger");
  addPackage(user, body, ["full"]);
  await terminal.waitFor("policy.denyCapabilities denies");
  terminal.press("/reload ", "Enter");
  await terminal.waitFor("denies ×2");
  terminal.press("/hi still", "Enter");
  await terminal.waitFor("still confined: true");
});
