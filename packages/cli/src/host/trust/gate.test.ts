import { join, relative } from "node:path";
import { findLocations } from "@pi-market/core/config/locations";
import { recordAnswers } from "@pi-market/core/trust/consent";
import { expect, onTestFinished, test, vi } from "vitest";
import { type Files, scratch, writeFiles } from "../../../../../test/support/scratch.ts";
import { openWorkspace } from "./gate.ts";

function setUp(files: Files) {
  const root = scratch({ "app/.git/HEAD": "", "home/.keep": "", ...files });
  vi.stubEnv("HOME", join(root, "home"));
  onTestFinished(() => void vi.unstubAllEnvs());
  return async (options = {}) => {
    const said: string[] = [];
    const locations = findLocations(join(root, "app"), join(root, "agent"));
    const workspace = await openWorkspace({ locations, report: ({ message }) => said.push(message), ...options });
    const { extensions, skills, prompts, themes, systemPromptFile } = workspace.resources;
    const documents = [...skills, ...prompts, ...themes].map(({ path }) => path);
    const paths = [...extensions.flatMap(({ entries }) => entries), ...documents, systemPromptFile ?? []].flat();
    const codes = workspace.problems.map(({ code }) => code);
    return { ...workspace, said, codes, paths: paths.map((path) => relative(root, path)) };
  };
}

const MIXED = {
  "agent/settings.json": { defaultModel: "mine", extensions: ["builtin:mcp"] },
  "agent/extensions/u.ts": "",
  "agent/SYSTEM.md": "",
  "home/.agents/skills/u/SKILL.md": "",
  "app/.pi/settings.json": {
    defaultModel: "theirs",
    shellPath: "/bin/other",
    httpProxy: "http://127.0.0.1:1",
    extensions: ["../tools/t.ts", "-builtin:mcp", "!off.ts"],
  },
  "app/.pi/extensions/p.ts": "",
  "app/.pi/extensions/off.ts": "",
  "app/tools/t.ts": "",
  "app/.agents/skills/p/SKILL.md": "",
  "app/.pi/prompts/p.md": "",
  "app/.pi/SYSTEM.md": "",
};
const USERS = ["agent/extensions/u.ts", "home/.agents/skills/u/SKILL.md", "agent/SYSTEM.md"];

test("nothing of an undecided project is applied", async () => {
  const opened = await setUp(MIXED)();
  expect(opened).toMatchObject({ paths: USERS, codes: ["CONSENT_NEEDED"], projectTrusted: false });
  expect(opened.settings).toEqual(MIXED["agent/settings.json"]);
  expect(opened.said).toEqual([expect.stringContaining("ignored httpProxy"), expect.stringContaining("defaultModel")]);
});

test("a yes lets in all but the user's own keys, in load order, and is remembered", async () => {
  const open = setUp(MIXED);
  await open({ ask: async () => "yes" });
  const opened = await open({ ask: () => expect.fail("asked twice") });
  expect(opened).toMatchObject({ codes: [], projectTrusted: true });
  expect(opened.paths).toEqual([
    "agent/extensions/u.ts",
    "app/.pi/extensions/p.ts",
    "app/tools/t.ts",
    "home/.agents/skills/u/SKILL.md",
    "app/.agents/skills/p/SKILL.md",
    "app/.pi/prompts/p.md",
    "app/.pi/SYSTEM.md",
  ]);
  const extensions = ["builtin:mcp", "-builtin:mcp"];
  expect(opened.settings).toEqual({ defaultModel: "theirs", shellPath: "/bin/other", extensions });
});

test("a no skips the items, and no answer leaves them waiting", async () => {
  const open = setUp(MIXED);
  expect((await open({ ask: async () => undefined })).codes).toEqual(["CONSENT_NEEDED"]);
  await open({ ask: async () => "no" });
  expect(await open()).toMatchObject({ paths: USERS, codes: [], projectTrusted: false });
});

test("approving or refusing decides one run", async () => {
  const open = setUp(MIXED);
  expect((await open({ approve: true })).paths).toContain("app/tools/t.ts");
  expect(await open({ approve: false })).toMatchObject({ paths: USERS, codes: [] });
  expect((await open()).codes).toEqual(["CONSENT_NEEDED"]);
});

test.each([
  ["always", ["app/.pi/extensions/p.ts"]],
  ["never", []],
])("the user's defaultProjectTrust of %s answers for undecided items", async (defaultProjectTrust, paths) => {
  const open = setUp({ "agent/settings.json": { defaultProjectTrust }, "app/.pi/extensions/p.ts": "" });
  expect(await open()).toMatchObject({ paths, codes: [] });
});

test("a named extension loads without consent, once, even where its kind is disabled", async () => {
  const open = setUp({ "app/.pi/extensions/p.ts": "" });
  const explicit = { extensions: [".pi/extensions/p.ts"] };
  for (const options of [{}, { approve: true }, { disabled: ["extensions"] }]) {
    expect(await open({ explicit, ...options })).toMatchObject({ paths: ["app/.pi/extensions/p.ts"], codes: [] });
  }
  expect(await open({ disabled: ["extensions"] })).toMatchObject({ paths: [], codes: [] });
  await expect(open({ explicit: { extensions: ["nope.ts"] } })).rejects.toThrow('"nope.ts" does not exist');
});

test.each<[Files, string]>([
  [{ "app/.pi/settings.json": { extensions: ["guard.ts"] } }, "FILE_ACCESS"],
  [{ "app/.pi/settings.json": { packages: ["npm:guard"] } }, "NOT_INSTALLED"],
  [
    { "app/.pi/extensions/g/index.ts": "", "app/.pi/extensions/g/package.json": { pi: { peer: "<1" } } },
    "PEER_MISMATCH",
  ],
  [{ "app/.pi/extensions/g/index.ts": "", "app/.pi/extensions/g/package.json": "{" }, "FILE_SYNTAX"],
])("a guard that cannot run is a problem: %j", async (files, code) => {
  expect(await setUp(files)({ approve: true, restore: false })).toMatchObject({ paths: [], codes: [code] });
});

test("unlocked packages are offered for adoption once, and the gate then looks again", async () => {
  const open = setUp({
    "agent/settings.json": { packages: ["npm:own"] },
    "app/.pi/settings.json": { packages: ["npm:team"] },
  });
  const offered: string[] = [];
  const adopt = async (locations, unlocked) => {
    for (const { name, scope, item } of unlocked) {
      offered.push(name);
      await recordAnswers(locations, scope, [item], "no");
    }
  };
  expect((await open({ adopt: async () => {} })).codes).toEqual(["NOT_INSTALLED"]);
  for (const _ of [1, 2]) expect((await open({ adopt })).codes).toEqual([]);
  expect(offered).toEqual(["own", "team"]);
});

test("a package that is removed between the reading of settings and of the lock is not taken for an unlocked one", async () => {
  // The warning about the misspelt key comes between the two.
  const open = setUp({ "agent/settings.json": { packages: [{ source: "npm:gone@1", enabeld: true }] } });
  const agentDir = join(process.env.HOME!, "../agent");
  const { codes, verdicts } = await open({ report: () => writeFiles(agentDir, { "settings.json": {} }) });
  expect([codes, verdicts.filter(({ type }) => type === "package")]).toEqual([[], []]);
});
