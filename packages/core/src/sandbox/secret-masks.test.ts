import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch, writeFiles } from "../../../../test/support/scratch.ts";
import { isInferable } from "../capabilities/inference.ts";
import { findLocations } from "../config/locations.ts";
import { accessAt } from "./file-rules.ts";
import { resolvePermissions } from "./permissions.ts";
import { allMasks } from "./secret-masks.ts";

function repository(files: Record<string, string>): string {
  const cwd = scratch(files);
  for (const args of ["init -q", "add -Af"]) execFileSync("git", args.split(" "), { cwd });
  return cwd;
}

function granting(project: string, ...capabilities: string[]) {
  const locations = findLocations(project, scratch());
  const { rules } = resolvePermissions({ name: "a", capabilities, locations, code: [], privateFolders: [] });
  const sourceOf = (name: string) =>
    allMasks(rules, locations).find(({ path }) => path === join(project, name))?.source;
  return { sourceOf, access: (name: string) => accessAt(rules, join(project, name)) };
}

test("a secret file is shown as it was staged only to a package that can read that repository", () => {
  const project = repository({ "a/.env": "staged" });
  writeFiles(project, { "a/.env": "edited" });
  expect(readFileSync(granting(project, "read:.").sourceOf("a/.env")!, "utf8")).toBe("staged");
  expect(granting(project, "read:a").sourceOf("a/.env")).toBe("/dev/null");
});

test("a .git that a program has made shows nothing of another repository", () => {
  const other = join(repository({ ".env": "theirs" }), ".git");
  const project = writeFiles(repository({}), {
    "named/.env": "",
    "named/.git": `gitdir: ${other}\n`,
    "linked/.env": "",
  });
  writeFiles(project, { "linked/.git/objects/info/alternates": `${other}/objects\n` });
  symlinkSync(join(other, "index"), join(project, "linked/.git/index"));
  const { sourceOf } = granting(project, "write:.");
  expect(["named/.env", "linked/.env"].map(sourceOf)).toEqual(["/dev/null", "/dev/null"]);
});

test("a link in a grant's place opens no secret of the project", () => {
  const project = repository({ ".env": "", ".aws/config": "", ".pi/theirs.json": "", "docs/a.md": "" });
  function through(target: string, name: string, link = "notes") {
    rmSync(join(project, link), { force: true });
    symlinkSync(target, join(project, link));
    return granting(project, `write:${link}`).access(name);
  }
  mkdirSync(join(project, "app"));
  expect([through(".env", ".env"), through(".aws", ".aws/config"), through(".pi", ".pi/theirs.json")]).toEqual([
    "none",
    "none",
    "none",
  ]);
  expect([through("docs", "docs/a.md"), through("../.env", ".env", "app/.env")]).toEqual(["write", "write"]);
});

test("no secret's name is inferred as a package's own file", () => {
  const names = [".env", "credentials.json", ".ssh", "jira.json", "extensions/jira/credentials.json"];
  expect(names.filter((name) => isInferable(`config:${name}`))).toEqual(names.slice(3));
});
