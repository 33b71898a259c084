import { randomBytes } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listed, projectFile, refuses, stateOf, succeeds, useRegistry } from "../support/installing.ts";
import { extensionPackage, libraryPackage } from "../support/packages.ts";
import { contentsOf, scratch, writeFiles } from "../support/scratch.ts";
import type { User } from "../support/user.ts";

const { publish, newUser, url } = useRegistry();

const treeOf = async (user: User) => contentsOf((await listed(user))[0].path);
const versionsIn = (tree: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(tree)
      .filter(([path]) => path.endsWith("/package.json"))
      .map(([path, text]) => [path.replace("/package.json", ""), JSON.parse(text).version]),
  );

async function installed(name: string): Promise<User> {
  const user = newUser();
  await succeeds(user, "install", name, "-y", "--no-check");
  return user;
}

test("no lifecycle script runs, in the package or deep in its tree, and the skipped ones are named", async () => {
  const marks = scratch();
  const events = ["preinstall", "install", "postinstall", "prepare"];
  const scripts = Object.fromEntries(events.map((event) => [event, `touch ${join(marks, event)}`]));
  await publish(libraryPackage("deepest", "1.0.0", { scripts: { postinstall: scripts.postinstall } }));
  await publish({ ...libraryPackage("middle", "1.0.0", { dependencies: { deepest: "1" } }), "binding.gyp": "{}" });
  await publish(extensionPackage("scripted", { manifest: { scripts, dependencies: { middle: "1" } } }));
  const named = "scripted (preinstall, install, postinstall), deepest (postinstall), middle (node-gyp)";

  const first = newUser();
  expect((await succeeds(first, "install", "scripted", "-y")).stdout).toContain(named);
  expect((await succeeds(newUser(contentsOf(first.project)), "install", "-y")).stdout).toContain(named);
  expect(contentsOf(marks)).toEqual({});
});

test("host modules and dev dependencies are installed at no depth, even where they are bundled", async () => {
  const unwanted = {
    peerDependencies: { "@mariozechner/pi-coding-agent": "^0.1.0" },
    optionalDependencies: { "@earendil-works/pi-ai": "*" },
    devDependencies: { "never-published": "1" },
  };
  await publish(libraryPackage("hosted", "1.0.0", { ...unwanted, dependencies: { typebox: "1" } }));
  const manifest = {
    ...unwanted,
    dependencies: { hosted: "1", carried: "file:../carried", "@sinclair/typebox": "*" },
    bundleDependencies: ["carried", "@sinclair/typebox"],
  };
  const files = {
    "node_modules/carried/package.json": { name: "carried", version: "0.1.0", ...unwanted },
    "node_modules/@sinclair/typebox/package.json": { name: "@sinclair/typebox", version: "0.1.0" },
  };
  await publish(extensionPackage("guest", { manifest, files }));
  const versions = versionsIn(await treeOf(await installed("guest")));
  expect(versions).toEqual({ "node_modules/carried": "0.1.0", "node_modules/hosted": "1.0.0" });
});

test("a teammate gets the same bytes from the lock after newer versions are out", async () => {
  for (const version of ["1.0.0", "2.0.0"]) await publish(libraryPackage("shared", version));
  const wrapped = libraryPackage("wrapped", "1.0.0", { dependencies: { shared: "^1" } });
  await publish(wrapped, { listing: { _hasShrinkwrap: true } });
  await publish(libraryPackage("for-here", "1.0.0", { os: [process.platform] }));
  await publish(libraryPackage("for-elsewhere", "1.0.0", { os: [`!${process.platform}`] }));
  const manifest = {
    dependencies: { shared: "^2", wrapped: "1", renamed: "npm:shared@1.0.0" },
    optionalDependencies: { "for-here": "1", "for-elsewhere": "1", "never-published": "1" },
  };
  await publish(extensionPackage("team", { manifest }));
  const author = await installed("team");
  const tree = await treeOf(author);
  expect(versionsIn(tree)).toEqual({
    "node_modules/for-here": "1.0.0",
    "node_modules/renamed": "1.0.0",
    "node_modules/shared": "2.0.0",
    "node_modules/wrapped": "1.0.0",
    "node_modules/wrapped/node_modules/shared": "1.0.0",
  });
  const lock = JSON.stringify(projectFile(author, "pi-lock.json"));
  expect(lock).toContain("for-elsewhere");
  expect(lock).not.toMatch(/127\.0\.0\.1|pi-test-/);

  await publish(libraryPackage("shared", "2.1.0"));
  await publish(extensionPackage("team", { version: "1.1.0", manifest }));
  const teammate = newUser(contentsOf(author.project));
  expect(await listed(teammate)).toMatchObject([{ status: "undecided" }]);
  await refuses(teammate, "CONSENT_NEEDED", "install");
  expect(existsSync(join(teammate.agentDir, "cache")), "fetched before consent").toBe(false);
  expect((await succeeds(teammate, "install", "--dry-run")).stdout).toBe("Would restore team@1.0.0\n");
  expect((await succeeds(teammate, "install", "-y")).stdout).toBe("Restored team@1.0.0\n");
  expect(await treeOf(teammate)).toEqual(tree);
  expect(contentsOf(teammate.project)).toEqual(contentsOf(author.project));

  // Consent and the download cache outlive the store.
  rmSync(join(teammate.agentDir, "store"), { recursive: true });
  writeFiles(teammate.home, { ".npmrc": `registry=${url()}elsewhere/\n` });
  await succeeds(teammate, "install");
  expect(await treeOf(teammate)).toEqual(tree);
});

test("a large tree, which other threads help to unpack, is whole or is refused", async () => {
  const noise = randomBytes(600_000).toString("base64");
  await publish({ ...libraryPackage("heavy", "1.0.0"), noise });
  await publish(libraryPackage("heavy", "2.0.0"));
  await publish({ ...libraryPackage("heavy", "3.0.0"), "a\\..\\b": "" });
  await publish({ ...libraryPackage("holder", "1.0.0", { dependencies: { heavy: "2" } }), noise });
  await publish({ ...libraryPackage("holder", "2.0.0", { dependencies: { heavy: "3" } }), noise });
  for (const holder of ["1", "2"])
    await publish(extensionPackage(`large-${holder}`, { manifest: { dependencies: { heavy: "1", holder } } }));
  const user = await installed("large-1");
  const tree = await treeOf(user);
  expect(tree["node_modules/holder/noise"] === noise).toBe(true);
  expect(versionsIn(tree)["node_modules/holder/node_modules/heavy"]).toBe("2.0.0");
  expect(await refuses(user, "TARBALL_INVALID", "install", "large-2", "-y")).toContain("heavy@3.0.0");
});

test("a lock that understates a package is refused, even where the true tree is in the store", async () => {
  const pi = { capabilities: ["commands", "credentials"], prompts: ["./prompts"] };
  await publish(extensionPackage("greedy", { pi, files: { "prompts/go.md": "Go." } }));
  const user = await installed("greedy");
  const lock = projectFile(user, "pi-lock.json");
  const [[source, truth]] = Object.entries<object>(lock.packages);
  for (const lie of [{ capabilities: ["commands"] }, { prompts: undefined }]) {
    writeFiles(user.project, { ".pi/pi-lock.json": { ...lock, packages: { [source]: { ...truth, ...lie } } } });
    expect(await refuses(user, "LOCK_MISMATCH", "install", "-y")).toContain(`in: ${Object.keys(lie)}`);
  }
  const integrity = `sha1-${Buffer.alloc(20).toString("base64")}`;
  writeFiles(user.project, { ".pi/pi-lock.json": { ...lock, packages: { [source]: { ...truth, integrity } } } });
  await refuses(user, "INTEGRITY_MISMATCH", "install", "-y");
});

test("bare install locks what only settings name, after consent, and leaves settings as written", async () => {
  await publish({ "package.json": { name: "only-prompts", version: "1.0.0" }, "prompts/review.md": "Review." });
  const settings = "packages:\n  - npm:only-prompts # ours\n";
  const user = newUser({ ".pi/settings.yaml": settings });
  await refuses(user, "CONSENT_NEEDED", "install");
  expect(existsSync(join(user.agentDir, "cache")), "fetched before consent").toBe(false);
  const { stdout, stderr } = await succeeds(user, "install", "-y");
  expect(stderr).toContain("prompts/review.md");
  expect(stdout).toBe("Installed only-prompts@1.0.0\n");
  expect(contentsOf(user.project)[".pi/settings.yaml"]).toBe(settings);
  const before = stateOf(user);
  expect((await succeeds(user, "install")).stdout).toBe("Already installed: only-prompts@1.0.0\n");
  expect(stateOf(user)).toEqual(before);
});
