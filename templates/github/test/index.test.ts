import assert from "node:assert/strict";
import { after, type TestContext, test } from "node:test";
import { loadExtension } from "@pi-market/core/testing";
import { git, startGitHub } from "./github.ts";

const github = await startGitHub();
after(github.close);

/** The extension, in a repository with two new files. */
async function inRepository(t: TestContext, options: Parameters<typeof loadExtension>[0] = {}) {
  const ext = await loadExtension({ env: github.env, files: { "a.txt": "a", "b.txt": "b" }, ...options });
  t.after(ext.close);
  git(ext.cwd, "init", "--initial-branch=main");
  git(ext.cwd, "config", "user.name", "Tester");
  git(ext.cwd, "config", "user.email", "tester@example.com");
  git(ext.cwd, "commit", "--allow-empty", "--message", "Start");
  git(ext.cwd, "remote", "add", "origin", github.remote);
  return ext;
}

test("commits the named files, and proposes them once the user agrees", async (t) => {
  const ext = await inRepository(t);
  await ext.callTool("git_commit", { message: "Add a", files: ["a.txt"], newBranch: "add-a" });
  assert.equal(git(ext.cwd, "status", "--short"), "?? b.txt");

  ext.answer(false, true);
  assert.match((await ext.callTool("github_pull_request", { title: "Add a" })).text, /declined/);
  assert.equal(git(github.folder, "branch"), "");

  assert.match((await ext.callTool("github_pull_request", { title: "Add a" })).text, /^Opened .*\/pull\/1$/);
  assert.equal(git(github.folder, "log", "--format=%s", "-1", "add-a"), "Add a");
  assert.deepEqual(github.pulls, [{ title: "Add a", head: "add-a", base: "main" }]);
  assert.equal(git(ext.cwd, "rev-parse", "--abbrev-ref", "@{upstream}"), "origin/add-a");
});

test("pushes neither the base branch, nor anything with nobody to ask", async (t) => {
  const ext = await inRepository(t, { hasUI: false });
  assert.match((await ext.callTool("github_pull_request", { title: "A" })).text, /a branch of its own/);
  git(ext.cwd, "switch", "--create", "other");
  assert.match((await ext.callTool("github_pull_request", { title: "A" })).text, /nothing was pushed/);
  assert.equal(git(github.folder, "branch", "--list", "main", "other"), "");
});

test("says what to set, until it is set up", async (t) => {
  const ext = await inRepository(t, { env: {} });
  assert.match((await ext.callTool("github_pull_request", { title: "A" })).text, /GITHUB_TOKEN is not set/);
});
