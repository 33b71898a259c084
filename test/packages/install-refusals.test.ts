import type { RequestListener } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { serve } from "../peers/front.ts";
import { listed, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { extensionPackage, libraryPackage } from "../support/packages.ts";
import { writeFiles } from "../support/scratch.ts";

const { publish, newUser, url } = useRegistry();
const WRONG = { integrity: `sha512-${Buffer.alloc(64, 1).toString("base64")}` };
const FULL = { capabilities: ["full"] };
const needing = (name: string, dependencies: object) => extensionPackage(name, { manifest: { dependencies } });

beforeAll(async () => {
  await publish(extensionPackage("fine"));
  for (const version of ["1.0.0", "2.0.0"]) await publish(extensionPackage("future", { version, pi: { peer: "^9" } }));
  await publish(extensionPackage("typo", { pi: { capabilities: ["comands"] } }));
  await publish(extensionPackage("overreach", { pi: { capabilities: ["tools"] } }));
  await publish(extensionPackage("throws", { code: `export default () => { throw new Error("no luck"); };` }));
  await publish(extensionPackage("exits", { pi: FULL, code: "export default () => process.exit(0);" }));
  await publish(extensionPackage("waits", { pi: FULL, code: "export default () => new Promise(() => {});" }));
  await publish(
    extensionPackage("blocks", {
      pi: FULL,
      code: "export default () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);",
    }),
  );
  await publish(libraryPackage("library"));
  await publish(extensionPackage("tampered"), WRONG);
  await publish(libraryPackage("tampered-library"), WRONG);
  await publish(needing("tampered-below", { "tampered-library": "1" }));
  await publish(needing("needs-file", { x: "file:../x" }));
  await publish(needing("needs-link", { x: "link:../x" }));
  await publish(libraryPackage("file-below", "1.0.0", { dependencies: { x: "file:./x" } }));
  await publish(needing("needs-file-below", { "file-below": "1" }));
  await publish(needing("needs-absent", { absent: "1" }));
  await publish(needing("needs-version", { library: "^7" }));
  await publish(extensionPackage("escapes", { pi: { extensions: ["../outside.ts"] } }));
  await publish(extensionPackage("@private/tool"));
});

test.each([
  ["future", "PEER_MISMATCH", /future@2\.0\.0 needs pi \^9, and this is pi 1\./],
  ["typo", "CAPABILITY_UNKNOWN", /"comands"[\s\S]*Did you mean "commands"/],
  ["overreach", "(CAPABILITY_DENIED|EXTENSION_LOAD)", /error .*overreach[\s\S]*commands/],
  ["throws", "EXTENSION_LOAD", /no luck/],
  ["exits", "EXTENSION_LOAD", /exits failed to load: it ended the process/],
  ["waits", "EXTENSION_LOAD", /waits failed to load: .*(never|did not finish)/],
  ["blocks", "EXTENSION_LOAD", /blocks failed to load: its factory did not finish/],
  ["library", "NO_RESOURCES", /library@1\.0\.0 has no extensions/],
  ["tampered", "INTEGRITY_MISMATCH", /tampered@1\.0\.0 from the registry http:\/\/127/],
  ["tampered-below", "INTEGRITY_MISMATCH", /tampered-library@1\.0\.0/],
  ["needs-file", "DEPENDENCY_UNUSABLE", /not from a registry.*: x@file:/],
  ["needs-link", "DEPENDENCY_UNUSABLE", /not from a registry.*: .*link:/],
  ["needs-file-below", "DEPENDENCY_UNUSABLE", /not from a registry.*: x@file:/],
  ["needs-absent", "PACKAGE_NOT_FOUND", /has no absent.*needs-absent@1\.0\.0/],
  ["needs-version", "DEPENDENCY_UNUSABLE", /library@\^7/],
  ["escapes", "MANIFEST_INVALID", /outside the package/],
  ["absent", "PACKAGE_NOT_FOUND", /registry http:\/\/127.* has no absent/],
  ["fine@^5", "VERSION_NOT_FOUND", /Newest versions: 1\.0\.0/],
  ["fine@nightly", "VERSION_NOT_FOUND", /Tags: latest/],
  ["@private/tool", "REGISTRY_DENIED", /npm login/],
  ["./folder", "PACKAGE_NOT_FOUND", /no folder or file/],
])("%s is refused with %s, and nothing changes", async (source, code, message) => {
  expect(await refuses(newUser(), code, "install", source, "--yes")).toMatch(message);
});

test("--frozen with a source is refused, since that would change the lock", async () => {
  await refuses(newUser(), "USAGE", "install", "fine", "--frozen", "--yes");
});

test("without consent the screen is shown, and nothing changes", async () => {
  expect(await refuses(newUser(), "CONSENT_NEEDED", "install", "fine")).toMatch(
    /fine.*1\.0\.0[\s\S]*commands[\s\S]*--yes/,
  );
});

test("one bad package stops the others named with it", async () => {
  await refuses(newUser(), "EXTENSION_LOAD", "install", "fine", "throws", "--yes");
});

test("a new version that does not load leaves the old one, unless --no-check is given", async () => {
  await publish(extensionPackage("decays"));
  await publish(extensionPackage("decays", { version: "2.0.0", code: "export default (" }));
  const user = newUser();
  await succeeds(user, "install", "decays@1", "-y");
  await refuses(user, "EXTENSION_LOAD", "install", "decays@2", "-y");
  expect((await succeeds(user, "install", "decays@2", "-y", "--no-check")).stdout).toContain("2.0.0 (was 1.0.0)");
  expect(await listed(user)).toMatchObject([{ version: "2.0.0", status: "ready" }]);
});

test.each([
  ["FILE_NEWER", { ".pi/pi-lock.json": { lockVersion: 99, anything: [] } }],
  ["FILE_SYNTAX", { ".pi/settings.json": '{ "packages": [' }],
])("%s: a file that cannot be read is never overwritten", async (code, files) => {
  await refuses(newUser(files), code, "install", "fine", "--yes");
});

const hostOf = async (answer: RequestListener): Promise<string> => (await serve(answer)).host;

const SECRET = "s3cret-token";

test.each<[string, string, RegExp, RequestListener]>([
  ["a 401", "REGISTRY_DENIED", /denied access/, (_, res) => res.writeHead(401).end(`{"error":"bad ${SECRET}"}`)],
  ["a 500", "REGISTRY_FAILED", /E500/, (_, res) => res.writeHead(500).end(`{"error":"bad ${SECRET}"}`)],
  ["a web page", "REGISTRY_FAILED", /not a package listing/, (_, res) => res.end(`<p>${SECRET}</p>`)],
  ["half an answer", "REGISTRY_FAILED", /did not answer in time|was cut/, (_, res) => res.write("{")],
  ["silence", "REGISTRY_FAILED", /did not answer in time/, () => {}],
])("%s from a registry names it and the cause, and no token", async (_what, code, cause, answer) => {
  const host = await hostOf(answer);
  const user = newUser();
  const npmrc = `registry=http://me:${SECRET}@${host}/\n//${host}/:_authToken=${SECRET}\nfetch-timeout=2000\n`;
  writeFiles(user.home, { ".npmrc": npmrc });
  const stderr = await refuses(user, code, "install", "fine", "--yes");
  expect(stderr).toMatch(cause);
  expect(stderr).toContain(`registry http://${host}/`);
  expect(stderr).not.toContain(SECRET);
});

test("with npm's defaults, a silent registry is given up on, with progress meanwhile", async () => {
  let requests = 0;
  const user = newUser();
  writeFiles(user.home, { ".npmrc": `registry=http://${await hostOf(() => requests++)}/\n` });
  const stderr = await refuses(user, "REGISTRY_FAILED", "install", "fine", "--yes");
  expect(stderr).toMatch(/fine.* \(\d+ s\)\n[\s\S]*did not answer in time/);
  expect(requests).toBe(2);
});

test("a token from the user's .npmrc opens a private package", async () => {
  const signUp = await fetch(`${url()}-/user/org.couchdb.user:tester`, {
    method: "PUT",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ name: "tester", password: "test-password" }),
  });
  const user = newUser();
  user.env.TOKEN = ((await signUp.json()) as any).token;
  writeFiles(user.home, { ".npmrc": `registry=${url()}\n${url().slice(5)}:_authToken=\${TOKEN}\n` });
  await succeeds(user, "install", "@private/tool", "-y", "--no-check");
});

test("a listing that arrives slowly but steadily is waited for", async () => {
  const listing = await (await fetch(`${url()}fine`)).text();
  const host = await hostOf(async (_, res) => {
    res.writeHead(200, { "cache-control": "no-store" });
    for (let i = 0; i < 40; i++) res.write(await sleep(100, " "));
    res.end(listing);
  });
  const user = newUser();
  writeFiles(user.home, { ".npmrc": `registry=http://${host}/\nfetch-timeout=3000\n` });
  await succeeds(user, "install", "fine", "-y", "--no-check");
});
