import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needsProgram } from "../../../../test/support/programs.ts";
import { scratch } from "../../../../test/support/scratch.ts";
import { findLocations } from "../config/locations.ts";
import { bubblewrapOptions, nodeFiles, SYSTEM_PROGRAMS } from "./mounts.ts";
import { resolvePermissions } from "./permissions.ts";
import { allMasks } from "./secret-masks.ts";
import { stageMissingGrants } from "./staging.ts";

/** Plans a launch, deletes `gone` as another process might, and only then runs `script`. */
function launch(cwd: string, capabilities: string[], gone: string[], script: string) {
  const locations = findLocations(cwd, scratch());
  const all = resolvePermissions({ name: "a", capabilities, locations, code: [], privateFolders: [] }).rules;
  const rules = all.filter(({ path }) => path.startsWith(cwd) && !path.endsWith("missing"));
  const options = bubblewrapOptions({
    ...{ cwd, rules, spellings: [], folders: [cwd], env: {}, system: [...nodeFiles(), ...SYSTEM_PROGRAMS] },
    secrets: allMasks(rules, locations),
    staged: stageMissingGrants(all, rules, scratch()),
  });
  for (const name of gone) rmSync(join(cwd, name), { recursive: true });
  const { stdout, stderr } = spawnSync("bwrap", [...options, "--chdir", cwd, "/bin/sh", "-c", script]);
  return `${stdout}${stderr}`;
}

test.for([
  ["a file beside a missing grant", ["read:.", "write:missing"], ["a.swp"]],
  ["a granted file", ["read:.", "write:a.lock"], ["a.lock"]],
  ["what pi keeps in .pi while it saves", ["read:."], [".pi/settings.json.writers/claim", ".pi/.pi-1-2-3.tmp"]],
] as const)("a program starts though %s has just gone", ([, capabilities, names], context) => {
  needsProgram(context, "bwrap");
  const cwd = scratch(Object.fromEntries(["stays", ...names].map((name) => [name, "text"])));
  const gone = names.map((name) => name.replace("/claim", ""));
  expect(launch(cwd, [...capabilities], gone, "cat stays")).toBe("text");
});

test("no program starts without the mount that keeps it from writing a protected name", (context) => {
  needsProgram(context, "bwrap");
  const cwd = scratch({ ".git/config": "" });
  expect(launch(cwd, ["write:."], [".git"], "mkdir .git && echo made")).toMatch(/^bwrap: /);
});
