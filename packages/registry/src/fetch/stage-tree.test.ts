import { join } from "node:path";
import { readJson } from "@pi-market/core/base/json";
import { expect, test } from "vitest";
import { scratch } from "../../../../test/support/scratch.ts";
import { contentDigest } from "../store/content-digest.ts";
import { treeDir } from "../store/layout.ts";
import { storeTree } from "./stage-tree.ts";

test("of builds that differ and are stored at once, the record describes the one that stays", async () => {
  const agentDir = scratch({ "store.json": { version: 1 }, "0/built": "0", "1/built": "1", "2/built": "2" });
  const locked = { name: "a", version: "1.0.0", integrity: "sha512-a", allowScripts: ["a"] };
  const builds = ["0", "1", "2"].map((name) => join(agentDir, name));
  await Promise.all(builds.map((dir) => storeTree(agentDir, { dir, locked, content: contentDigest(dir) })));
  const stored = treeDir(agentDir, locked);
  expect(readJson(`${stored}.json`)).toMatchObject({ content: contentDigest(stored) });
});
