import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { removeTemporaries, temporaryBeside } from "./leftovers.ts";

test("a temporary file goes once its maker has ended, and one from elsewhere after a day", () => {
  const folder = mkdtempSync(join(tmpdir(), "pi-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const live = basename(temporaryBeside(join(folder, "a.json")));
  const dead = live.replace(`-${process.pid}-`, `-${spawnSync(process.execPath, ["-v"]).pid}-`);
  const [fresh, old, others] = [".pi-elsewhere-1.tmp", ".pi-elsewhere-2.tmp", "notes.tmp"];
  for (const name of [live, dead, fresh, old, others]) writeFileSync(join(folder, name), "");
  for (const name of [old, others]) utimesSync(join(folder, name), 0, 0);
  removeTemporaries(folder);
  expect(readdirSync(folder).sort()).toEqual([live, fresh, others].sort());
});
