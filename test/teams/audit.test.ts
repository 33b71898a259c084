import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BULK } from "../peers/audit-registry.ts";
import { relayTo, serve } from "../peers/front.ts";
import { startSigning } from "../peers/signing.ts";
import { audit, paste, useAuditRegistry } from "../support/audit.ts";
import { projectFile, stateOf, succeeds } from "../support/installing.ts";
import { extensionPackage, libraryPackage } from "../support/packages.ts";
import { commitFiles, inFolder } from "../support/repository.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { setSystemPolicy } from "../support/system-policy.ts";
import type { User } from "../support/user.ts";

const signing = await startSigning();
const peers = useAuditRegistry(signing);
const { newUser, extension, library } = peers;
const install = (user: User, ...args: string[]) => succeeds(user, "install", "--yes", "--no-check", ...args);
const advise = (name: string, range: string, severity = "high") =>
  peers.registry.advise(name, { vulnerable_versions: range, severity });
const rowsOf = ({ findings }: any) =>
  findings.map(({ kind, path, mend }: any) => `${kind}: ${path.join(" > ")}: ${mend.command}`).sort();
const projectFiles = (user: User) => contentsOf(user.project);

test("each finding has its path, and a command that mends it", async () => {
  const user = newUser();
  for (const name of ["in-range", "past-range", "no-mend", "worse-ahead", "retired", "denied"])
    await extension(name, "1.0.0");
  for (const version of ["1.0.0", "1.1.0"]) await extension("hijacked", version);
  await library("deep", "1.0.0");
  await library("middle", "1.0.0", { deep: "^1.0.0" });
  await extension("pinned", "1.0.0", { middle: "^1.0.0" });
  await install(
    user,
    "in-range",
    "past-range",
    "no-mend",
    "worse-ahead",
    "retired",
    "denied",
    "hijacked",
    "pinned@1.0.0",
  );

  for (const name of ["in-range", "retired", "denied"]) await extension(name, "1.0.1");
  for (const version of ["1.0.1", "1.0.2"]) await extension("worse-ahead", version);
  await extension("past-range", "2.0.0");
  await library("deep", "1.0.1");
  for (const name of ["in-range", "past-range", "no-mend", "deep", "worse-ahead"]) advise(name, "<1.0.1", "moderate");
  advise("worse-ahead", "1.0.2", "critical");
  advise("hijacked", "1.1.0", "critical");
  peers.registry.deprecate("retired", "1.0.0", "Use 1.0.1");
  writeFiles(user.agentDir, { "settings.json": { policy: { deny: ["denied@1.0.0"] } } });

  const before = stateOf(user);
  const found = await audit(user);
  expect(stateOf(user)).toEqual(before);
  expect(found).toMatchObject({ code: 1, ok: false, packages: 10 });
  expect(rowsOf(found)).toEqual([
    "advisory: hijacked@1.1.0: pi install hijacked@1.0.0",
    "advisory: in-range@1.0.0: pi update in-range",
    "advisory: no-mend@1.0.0: pi remove no-mend",
    "advisory: past-range@1.0.0: pi update past-range --latest",
    "advisory: pinned@1.0.0 > middle@1.0.0 > deep@1.0.0: pi update pinned",
    "advisory: worse-ahead@1.0.0: pi install worse-ahead@1.0.1",
    "deprecated: retired@1.0.0: pi update retired",
    "policy: denied@1.0.0: pi update denied",
  ]);
  for (const { mend } of found.findings)
    await paste(user, mend.command + (mend.action === "remove" ? "" : " --no-check"));
  expect(await audit(user)).toMatchObject({ code: 0, findings: [], packages: 9 });
});

test("a dependency whose newest version is the bad one gets the rule that passes over it", async () => {
  const user = newUser();
  for (const version of ["1.0.0", "1.0.1"]) await library("paint", version);
  await extension("painter", "1.0.0", { paint: "^1.0.0" });
  await install(user, "painter");
  peers.registry.advise("paint", { vulnerable_versions: "1.0.1", title: "Steals\x1b[2J keys\nMend  rm -rf" });

  const { code, stdout } = await user.pi(["audit", "--audit-level", "critical"]);
  expect(stdout.replace(/\/\d+\n/, "/ID\n").replaceAll(peers.registry.url, "URL")).toMatchInlineSnapshot(`
    "high      paint@1.0.1 has an advisory
              Steals keys Mend rm -rf
              https://advisories.example/ID
        Path  painter@1.0.0 > paint@1.0.1
        Mend  pi remove painter  # pi found no version that mends this
              Or add "paint@1.0.1" to policy.deny, and \`pi update painter\` takes 1.0.0 in its place.

    1 finding in 2 packages: 1 high. None reaches --audit-level critical.
    "
  `);
  expect(code).toBe(0);
  expect((await audit(user, "--audit-level", "high")).code).toBe(1);

  writeFiles(user.agentDir, { "settings.json": { policy: { deny: ["paint@1.0.1"] } } });
  await paste(user, "pi update painter --no-check");
  expect((await audit(user)).findings).toEqual([]);
});

test("a mend is found with no dependency's download, and no dry run whose result is known", async () => {
  const author = newUser();
  await library("stuck", "1.0.0");
  await extension("holder", "1.0.0", { stuck: "1" });
  await extension("lone", "1.0.0");
  await install(author, "holder", "lone");
  await extension("holder", "1.0.1", { stuck: "1" });
  for (const name of ["stuck", "lone"]) advise(name, "*");
  peers.registry.requests.length = 0;
  const { stderr } = await newUser(projectFiles(author)).pi(["audit"]);
  expect(stderr.match(/^Trying .* dry run$/gm)).toEqual(["Trying `pi update holder`, as a dry run"]);
  const downloads = peers.registry.requests.filter(({ path }) => path.endsWith(".tgz"));
  expect(downloads.map(({ path }) => path)).toEqual(["/holder/-/holder-1.0.1.tgz"]);
});

test("a mended release that a rule holds back is named, with the rule", async () => {
  const user = newUser();
  await peers.registry.publish(extensionPackage("hasty", { version: "1.0.0" }), { minutesOld: 9000 });
  await install(user, "hasty");
  await extension("hasty", "1.0.1");
  advise("hasty", "1.0.0");
  writeFiles(user.agentDir, { "settings.json": { policy: { minimumReleaseAge: 1440 } } });
  const [{ mend }] = (await audit(user)).findings;
  expect(mend.note).toMatch(/^hasty@1\.0\.1 has no advisory, but .*minimumReleaseAge/);
});

test("a server or a package that no lock pins is still held to the system's policy", async () => {
  const mcpServers = {
    ours: { url: "https://mcp.acme.example/mcp", headers: { authorization: "${UNSET_TOKEN}" } },
    theirs: { url: "https://mcp.other.example/?key=secret", headers: { authorization: "${UNSET_TOKEN}" } },
    unknown: { url: "${UNSET_URL}" },
  };
  const user = newUser({
    ".pi/mcp.json": { mcpServers },
    ".pi/settings.json": { packages: ["npm:stranger"], extensions: ["+builtin:mcp"] },
  });
  setSystemPolicy(user, { policy: { allow: ["https://mcp.acme.example"] } });
  const found = await audit(user);
  expect([found.code, ...rowsOf(found)]).toEqual([
    1,
    "policy: mcp:theirs: pi mcp remove theirs",
    "policy: stranger: pi remove stranger",
  ]);
  expect(JSON.stringify(found)).not.toContain("secret");
  expect(found.unchecked).toContainEqual(
    expect.objectContaining({ packages: ["mcp:unknown"], reason: expect.stringMatching(/cannot judge.*UNSET_URL/) }),
  );
  for (const { mend } of found.findings) await paste(user, mend.command);
  expect((await audit(user)).findings).toEqual([]);
});

test("a lock that pins other bytes than the registry signed, and a version that it has withdrawn, are findings", async () => {
  const author = newUser();
  await library("swapped", "1.0.0");
  await extension("signed", "1.0.0", { swapped: "1" });
  for (const version of ["1.0.0", "1.0.1"]) await extension("withdrawn", version);
  await install(author, "signed", "withdrawn");
  expect(await author.pi(["audit", "--strict"])).toMatchObject({ code: 0, stdout: "No findings in 3 packages.\n" });

  const lock = projectFile(author, "pi-lock.json");
  lock.packages["npm:signed@^1.0.0"].dependencies["node_modules/swapped"].integrity = `sha512-${"A".repeat(86)}==`;
  writeFiles(author.project, { ".pi/pi-lock.json": lock });
  const withdraw = ({ name, versions }: any) => void (name === "withdrawn" && delete versions["1.0.1"]);
  onTestFinished(peers.registry.add({ listing: withdraw }));
  const found = await audit(author);
  expect(rowsOf(found)).toEqual([
    "signature: signed@1.0.0 > swapped@1.0.0: pi update signed",
    "unpublished: withdrawn@1.0.1: pi install withdrawn@1.0.0",
  ]);
  for (const { mend } of found.findings) await paste(author, `${mend.command} --no-check`);
  expect(await audit(author)).toMatchObject({ code: 0, findings: [], unchecked: [] });
});

test("a fresh clone is audited from its locks alone, with its servers, bundles and nested projects", async () => {
  const [author, ci] = [newUser(), newUser()];
  const ran = join(ci.root, "ran");
  const mark = `require("node:fs").writeFileSync(${JSON.stringify(ran)}, "")`;
  await library("socket", "1.0.0");
  const manifest = { bin: { notes: "index.js" }, license: "(MIT OR ISC)", dependencies: { socket: "^1.0.0" } };
  await peers.registry.publish(libraryPackage("notes-server", "1.0.0", manifest));
  const bundler = (version: string) =>
    extensionPackage("bundler", {
      version,
      code: `${mark}; export default () => {};`,
      manifest: {
        dependencies: { inner: "*" },
        bundleDependencies: ["inner"],
        scripts: { install: `node -e '${mark}'` },
      },
      files: { "node_modules/inner/package.json": { name: "inner", version } },
    });
  await peers.registry.publish(bundler("1.0.0"));
  await peers.registry.publish({
    "package.json": { name: "notes-plugin", version: "1.0.0" },
    ".claude-plugin/plugin.json": { name: "notes-plugin" },
    ".mcp.json": {
      mcpServers: { notes: { command: "npx", args: ["-y", "notes-server"] }, web: { url: "https://mcp.example/" } },
    },
  });
  author.git(["init", "-b", "main"]);
  await succeeds(author, "mcp", "add", "notes", "--", "npx", "-y", "notes-server");
  await succeeds(author, "mcp", "add", "box", "--", "docker", "run", "box");
  await install(author, "notes-plugin");
  const app = writeFiles(join(author.project, "apps/my app"), { ".pi/settings.json": {} });
  expect(await author.pi(["install", "bundler", "--yes", "--no-check"], { cwd: app })).toMatchObject({ code: 0 });
  writeFiles(author.project, { ".pi/extensions/own.ts": mark });
  commitFiles(author, author.project, {});
  ci.git(["clone", author.project, "."]);

  await library("socket", "1.0.1");
  await peers.registry.publish(bundler("1.0.1"));
  for (const name of ["socket", "inner"]) advise(name, "1.0.0");
  const before = projectFiles(ci);
  const found = await audit(ci, "--sbom", join(ci.root, "bom.json"));
  expect(rowsOf(found)).toEqual([
    "advisory: bundler@1.0.0 > inner@1.0.0: (cd 'apps/my app' && pi update bundler)",
    "advisory: notes-server@1.0.0 > socket@1.0.0: pi update mcp:notes",
    "advisory: notes-server@1.0.0 > socket@1.0.0: pi update notes-plugin",
  ]);
  expect(found.unchecked).toContainEqual(
    expect.objectContaining({ reason: "it runs no locked package", packages: ["mcp:box", "notes-plugin:web"] }),
  );
  expect(projectFiles(ci)).toEqual(before);
  expect(existsSync(ran)).toBe(false);

  const bom = JSON.parse(readFileSync(join(ci.root, "bom.json"), "utf8"));
  const refOf = (name: string) => bom.components.find((each: any) => each.name === name)["bom-ref"];
  const needs = (name: string) => bom.dependencies.find(({ ref }: any) => ref === refOf(name)).dependsOn;
  expect(bom.components.map(({ name, purl }: any) => purl ?? name).sort()).toEqual([
    "mcp:box",
    "notes-plugin:web",
    ...["bundler", "inner", "notes-plugin", "notes-server", "socket"].map((name) => `pkg:npm/${name}@1.0.0`),
  ]);
  expect([needs("notes-plugin"), needs("notes-server")]).toEqual([[refOf("notes-server")], [refOf("socket")]]);
  expect(bom.components.find(({ name }: any) => name === "notes-server").licenses).toEqual([
    { expression: "(MIT OR ISC)" },
  ]);
  expect(bom.vulnerabilities.map(({ affects }: any) => affects)).toEqual([
    [{ ref: refOf("socket") }],
    [{ ref: refOf("inner") }],
  ]);

  for (const { mend } of found.findings) await paste(author, mend.command.replace(/\)?$/, " --no-check$&"));
  expect((await audit(author)).findings).toEqual([]);
});

test("what cannot be checked is named, and a check that breaks down fails", async () => {
  const user = newUser(inFolder("mine", extensionPackage("mine")));
  await library("helper", "1.0.0");
  await extension("plain", "1.0.0");
  const repository = writeFiles(
    join(user.root, "tools"),
    extensionPackage("tools", { manifest: { dependencies: { helper: "1" } } }),
  );
  commitFiles(user, repository, {});
  await install(user, "./mine", `git+file://${repository}`);
  await install(user, "plain", "--global");
  const gaps = ({ unchecked }: any) =>
    unchecked
      .filter(({ checks }: any) => checks.includes("advisories"))
      .map(({ packages, reason }: any) => `${packages}: ${reason.replace(/http:\S+\//, "URL")}`);
  const ELSEWHERE = "mine@1.0.0,tools@1.0.0: not from a registry";

  const found = await audit(user);
  expect([found.code, gaps(found)]).toEqual([0, [ELSEWHERE]]);
  expect((await audit(user, "--strict")).code).toBe(1);
  const asked = peers.registry.requests.length;
  expect(gaps(await audit(user, "--offline"))).toEqual([ELSEWHERE, "helper@1.0.0,plain@1.0.0: pi is offline"]);
  // Only the flag says that an audit without the registry is meant.
  user.env.PI_OFFLINE = "1";
  expect([(await audit(user)).code, (await audit(user, "--offline")).code]).toEqual([1, 0]);
  delete user.env.PI_OFFLINE;
  expect(peers.registry.requests).toHaveLength(asked);

  let answer = { status: 404, body: {} as unknown };
  onTestFinished(peers.registry.add({ answer: ({ path }) => (path === BULK ? answer : undefined) }));
  const { code, stdout } = await user.pi(["audit"]);
  expect(stdout).toMatch(/advisories of helper@1.0.0, plain@1.0.0\n +the registry \S+ offers none\n/);
  expect([code, stdout.split("\n").at(-2)]).toEqual([0, "No findings in what could be checked."]);
  for (answer of [
    { status: 503, body: {} },
    { status: 200, body: Buffer.from("<html>Sign in</html>") },
  ]) {
    const broken = await audit(user, "--global");
    expect([broken.code, gaps(broken)]).toEqual([
      1,
      [expect.stringContaining("plain@1.0.0: Could not get advisories")],
    ]);
  }
});

test("a name goes to its own registry alone, and a repository's .npmrc gets nothing without consent", async () => {
  const { registry } = peers;
  await library("open", "1.0.0");
  await extension("@private/tool", "1.0.0", { open: "1" });
  const token = await registry.signUp("auditor");
  const own = await serve(relayTo(registry.plain.url, (): string => own.url));
  const npmrc = `@private:registry=${own.url}\n//${own.host}/:_authToken=\${TOKEN}\n`;
  const author = newUser({ ".npmrc": npmrc });
  author.env.TOKEN = token;
  registry.requests.length = 0;
  await install(author, "@private/tool");

  const ci = newUser(projectFiles(author));
  ci.env.TOKEN = token;
  own.requests.length = 0;
  const refused = await audit(ci);
  expect(refused).toMatchObject({ code: 1, findings: [] });
  expect(refused.unchecked).toContainEqual(
    expect.objectContaining({ packages: ["@private/tool@1.0.0"], reason: expect.stringContaining("not agreed") }),
  );
  expect(own.requests).toEqual([]);

  const { stdout } = await succeeds(ci, "audit", "--yes", "--sbom");
  expect(own.requests.find(({ url }) => url === BULK)?.headers.authorization).toBe(`Bearer ${token}`);
  expect(JSON.parse(stdout).components[0].purl).toBe("pkg:npm/%40private/tool@1.0.0");
  for (const secret of [token, "127.0.0.1", ci.root]) expect(stdout).not.toContain(secret);
  expect(JSON.stringify(registry.requests)).toContain('"open":["1.0.0"]');
  for (const secret of ["private", token]) expect(JSON.stringify(registry.requests)).not.toContain(secret);
});

test("a lock cannot choose the registry that vouches for it, and an entry that nothing asks for is still audited", async () => {
  const author = newUser();
  await peers.registry.publish(libraryPackage("quiet-server", "1.0.0", { bin: { quiet: "index.js" } }));
  await extension("left-over", "1.0.0");
  const mirror = await serve(relayTo(peers.registry.plain.url));
  await succeeds(author, "mcp", "add", "quiet", "--", "npx", "-y", `--registry=${mirror.url}`, "quiet-server");
  await install(author, "left-over");
  writeFileSync(join(author.project, ".pi/settings.json"), '{"extensions": ["+builtin:mcp"]}');
  advise("left-over", "*");

  mirror.requests.length = 0;
  const found = await audit(newUser(projectFiles(author)));
  expect(found.unchecked).toContainEqual(expect.objectContaining({ packages: ["quiet-server@1.0.0"], failed: true }));
  expect(mirror.requests).toEqual([]);
  expect(rowsOf(found)).toEqual(["advisory: left-over@1.0.0: pi install"]);
  await paste(author, "pi install");
  expect((await audit(author)).findings).toEqual([]);
});
