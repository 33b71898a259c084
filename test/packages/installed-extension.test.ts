import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, type TestContext, test } from "vitest";
import { type Registry, startRegistry } from "../peers/verdaccio.ts";
import { call, withModel } from "../support/agent.ts";
import { forbidUserNamespaces } from "../support/levels.ts";
import { jiraAnswer, publishJira } from "../support/packages.ts";
import { npm } from "../support/packed.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { CHECKOUT, PI, User } from "../support/user.ts";

const run = promisify(execFile);

let registry: Registry;
beforeAll(async () => {
  registry = await startRegistry();
  await publishJira(registry);
});
afterAll(() => registry.stop());

async function expectJiraToWork(context: TestContext, bin: string) {
  const { user, model } = await withModel(
    ({ tools, toolResults }) =>
      toolResults[0] ?? (tools.includes("jira_issue") ? call("jira_issue", { key: "PI-7" }) : "No such tool"),
    { "src/deep/file": "" },
  );
  user.bin = bin;
  registry.configure(user);
  expect(await user.pi(["install", "@acme/ext-jira", "--yes"])).toMatchObject({ code: 0 });

  const answer = { code: 0, stdout: `${jiraAnswer("PI-7")}\n`, stderr: "" };
  expect(await user.pi(["-p", "What is PI-7?"])).toEqual(answer);
  expect(await user.pi(["-p", "What is PI-7?"], { cwd: join(user.project, "src/deep") })).toEqual(answer);
  const elsewhere = writeFiles(join(user.root, "another-project"), {});
  expect((await user.pi(["-p", "What is PI-7?"], { cwd: elsewhere })).stdout).toBe("No such tool\n");
  expect(model.rejected).toEqual([]);
  // Landlock needs koffi, which is no part of the bundle.
  forbidUserNamespaces(context, user);
  expect((await user.pi(["doctor"])).stdout).toContain("kernel, by Landlock");
}

/** What a clone of the checkout would hold if everything in it were committed. */
async function freshClone(): Promise<string> {
  const clone = scratch();
  const { stdout } = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: CHECKOUT,
  });
  for (const file of stdout.split("\0").filter((name) => name && existsSync(join(CHECKOUT, name)))) {
    cpSync(join(CHECKOUT, file), join(clone, file));
  }
  const author = new User();
  for (const args of [["init"], ["add", "."], ["commit", "-m", "All"]]) author.git(args, clone);
  return clone;
}

async function installGlobally(args: string[]): Promise<string> {
  const prefix = scratch();
  await npm(["install", "-g", "--prefix", prefix, ...args], prefix);
  expect(readdirSync(join(prefix, "bin")).sort()).toEqual(["pi", "pi-market"]);
  expect(realpathSync(join(prefix, "bin/pi")).startsWith(prefix)).toBe(true);
  // Without it a search is only slower, so no other test would notice.
  const ripgrep = `lib/node_modules/pi-market/node_modules/@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`;
  expect((await run(join(prefix, ripgrep), ["--version"])).stdout).toMatch(/^ripgrep /);
  return join(prefix, "bin/pi");
}

const SLOW = { timeout: 900_000 };

test("the model calls an installed package's tool, in its project alone", (context) => expectJiraToWork(context, PI));

test("a fresh clone starts in the caller's folder, and its packed copy works outside it", SLOW, async (context) => {
  const clone = await freshClone();
  const caller = scratch({
    "e.ts": 'export default (pi) => pi.registerCommand("where", { handler: (_, ctx) => ctx.ui.notify(ctx.cwd) });',
  });
  const start = ["--prefix", clone, "start", "--silent", "--", "--agent-dir", scratch(), "-e", "e.ts", "-p", "/where"];
  const started = npm(start, caller);
  started.child.stdin!.end();
  expect(await started).toMatchObject({ stdout: "", stderr: expect.stringMatching(new RegExp(`${caller}\n$`)) });

  await npm(["pack", "--pack-destination", caller], clone);
  const bin = await installGlobally([join(caller, "pi-market-1.1.0.tgz")]);
  await expectJiraToWork(context, bin);

  rmSync(join(realpathSync(bin), "../../../../node_modules/@koromix"), { recursive: true });
  const user = Object.assign(new User(), { bin });
  forbidUserNamespaces(context, user);
  expect((await user.pi(["doctor"])).stdout).toMatch(/Confinement +node, .*Cannot find module '@koromix\/koffi-linux-/);
});

test("a global install from git works", SLOW, async (context) => {
  await expectJiraToWork(context, await installGlobally(["--install-links", `git+file://${await freshClone()}`]));
});
