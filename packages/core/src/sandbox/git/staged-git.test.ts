import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../../../../test/support/scratch.ts";
import { stageGitFolder } from "./staged-git.ts";

function staging(...setup: string[]) {
  const cwd = scratch({ "xgit/hooks/a": "", b: "" });
  const folder = join(cwd, ".git");
  const git = (line: string, env = {}) =>
    execFileSync("git", line.split(" "), { cwd, env: { ...process.env, ...env }, encoding: "utf8" });
  for (const line of ["init -q", ...setup, "add xgit"]) git(line);
  return { git, folder, staged: stageGitFolder(folder, scratch(), "git") };
}

test.each([".git/", ".GIT/", "../a/", "/tmp/"])("an index with a path in %s is not kept", (start) => {
  const { git, folder, staged } = staging();
  const index = join(staged.scratch, "index");
  const body = Buffer.from(readFileSync(index, "latin1").slice(0, -20).replace("xgit/", start), "latin1");
  writeFileSync(index, Buffer.concat([body, createHash("sha1").update(body).digest()]));
  expect(staged.plan()()).toEqual([join(folder, "index")]);
  expect(git("ls-files")).toBe("xgit/hooks/a\n");
});

test.each(["false", "true"])("an ordinary one is, with core.splitIndex %s", (split) => {
  const { git, folder, staged } = staging(`config core.splitIndex ${split}`);
  git("add b", { GIT_DIR: staged.scratch, GIT_OBJECT_DIRECTORY: join(folder, "objects") });
  expect(staged.plan()()).toEqual([]);
  expect(git("ls-files")).toBe("b\nxgit/hooks/a\n");
});
