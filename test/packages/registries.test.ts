import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { relayTo, serve } from "../peers/front.ts";
import { type Registry, startRegistry } from "../peers/verdaccio.ts";
import { refuses, succeeds } from "../support/installing.ts";
import { extensionPackage } from "../support/packages.ts";
import { contentsOf, scratch, writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

let registry: Registry;
let token: string;
beforeAll(async () => {
  registry = await startRegistry();
  token = await registry.signUp("ada");
  for (const name of ["plain", "@private/tool"]) await registry.publish(extensionPackage(name));
});
afterAll(() => registry?.stop());

const variable = (name: string) => `\${${name}}`;
const tokenLine = (url: string, value: string) => `${url.replace(/^https?:/, "")}:_authToken=${value}`;
const install = (name: string, ...flags: string[]) => ["install", name, "--yes", "--no-check", ...flags];
const empty = () => serve((_, response) => response.writeHead(404).end());

function userWith(...lines: string[]): User {
  const user = new User();
  writeFiles(user.home, { ".npmrc": lines.join("\n") });
  return user;
}

const storedBy = (user: User) => JSON.stringify([contentsOf(user.agentDir), contentsOf(user.project)]);

test("a scope goes to its own registry with a token from a variable, which is stored nowhere", async () => {
  const others = await empty();
  const user = userWith(
    `registry=${others.url}`,
    `@private:registry=${registry.url}`,
    tokenLine(registry.url, variable("TEAM_TOKEN")),
    tokenLine(others.url, variable("UNUSED_TOKEN")),
  );
  expect(await refuses(user, "NPM_CONFIG", ...install("@private/tool"))).toContain("TEAM_TOKEN, which is not set");
  user.env.TEAM_TOKEN = "expired-token";
  expect(await refuses(user, "REGISTRY_DENIED", ...install("@private/tool"))).not.toContain("expired-token");
  user.env.TEAM_TOKEN = token;
  const { stdout, stderr } = await succeeds(user, ...install("@private/tool"));
  expect(stdout + stderr + storedBy(user)).not.toContain(token);
  expect(others.requests).toEqual([]);
});

test("a password or token in a registry's address is used, and is neither shown nor stored", async () => {
  const relay = relayTo(registry.url);
  const front = await serve((request, response) => {
    if (request.headers.authorization !== `Basic ${btoa("ada:hunter2")}`) return response.writeHead(401).end();
    request.url = request.url.replace("/t0ken0123456789abcdef", "");
    delete request.headers.authorization;
    relay(request, response);
  });
  const user = userWith(`registry=http://ada:hunter2@${front.host}/t0ken0123456789abcdef/`);
  const { stdout, stderr } = await succeeds(user, ...install("plain"));
  const failed = await refuses(user, "PACKAGE_NOT_FOUND", ...install("absent"));
  expect(stdout + stderr + failed + storedBy(user)).not.toMatch(/hunter2|t0ken0/);
});

test("an unset variable in a registry's address is named", async () => {
  const user = userWith(`registry=${registry.url}`, `@private:registry=${variable("TEAM_REGISTRY")}`);
  expect(await refuses(user, "NPM_CONFIG", ...install("@private/tool"))).toContain("TEAM_REGISTRY");
});

test("a proxy carries listings and tarballs, except to the hosts in noproxy", async () => {
  const proxy = await serve(relayTo(registry.url));
  const lines = [`registry=${registry.url}`, `proxy=${proxy.url}`];
  await succeeds(userWith(...lines, "noproxy=127.0.0.1"), ...install("plain"));
  expect(proxy.requests).toEqual([]);
  await succeeds(userWith(...lines), ...install("plain"));
  expect(proxy.requests.map(({ url }) => url).sort()).toEqual([
    `${registry.url}-/npm/v1/keys`,
    `${registry.url}-/npm/v1/security/advisories/bulk`,
    `${registry.url}plain`,
    `${registry.url}plain/-/plain-1.0.0.tgz`,
  ]);
});

test("a registry under a private authority needs its cafile, which a repository may bring", async ({ skip }) => {
  skip(!process.env.CI && Boolean(spawnSync("openssl", ["version"]).error), "openssl is not installed");
  const folder = scratch();
  const make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -days 1 -subj /CN=test";
  execFileSync("openssl", `${make} -addext subjectAltName=IP:127.0.0.1`.split(" "), { cwd: folder, stdio: "pipe" });
  const [key, cert] = ["key.pem", "ca.pem"].map((name) => readFileSync(join(folder, name)));
  const front = await serve(
    relayTo(registry.url, () => front.url),
    { key, cert },
  );

  const line = `registry=${front.url}`;
  expect(await refuses(userWith(line), "REGISTRY_FAILED", ...install("plain"))).toMatch(/not trusted.*\n.*cafile/);
  expect(await refuses(userWith(line, "cafile=~/gone.pem"), "NPM_CONFIG", ...install("plain"))).toContain("gone.pem");
  await succeeds(userWith(line, `cafile=${join(folder, "ca.pem")}`), ...install("plain"));
  // The listing, the tarball, the keys and the advisories.
  expect(front.requests).toHaveLength(4);

  const user = userWith(line);
  writeFiles(user.project, { ".npmrc": "cafile=certs/ca.pem", "certs/ca.pem": cert });
  await succeeds(user, "info", "plain", "--yes");
  writeFiles(user.project, { "certs/ca.pem": `${cert}${cert}` });
  await refuses(user, "CONSENT_NEEDED", "info", "plain");
});

test("--offline makes no request, and installs what was downloaded before", async () => {
  const front = await serve(relayTo(registry.url, () => front.url));
  const user = userWith(`registry=${front.url}`);
  expect(await refuses(user, "REGISTRY_FAILED", ...install("plain", "--offline"))).toContain("no copy is cached");
  expect(front.requests).toEqual([]);
  await succeeds(user, "info", "plain");
  await succeeds(user, ...install("plain", "--offline"));
  expect(front.requests).toHaveLength(2);
});

test("--offline installs what a declined install fetched, and says what a failed one did not", async () => {
  const relay = relayTo(registry.url, () => front.url);
  let broken = true;
  const front = await serve((request, response) =>
    broken && request.url.endsWith(".tgz") ? response.end("other") : relay(request, response),
  );
  const user = userWith(`registry=${front.url}`);
  await refuses(user, "INTEGRITY_MISMATCH", ...install("plain"));
  expect(await refuses(user, "REGISTRY_FAILED", ...install("plain", "--offline"))).toContain("no copy is cached");
  broken = false;
  await refuses(user, "CONSENT_NEEDED", "install", "plain");
  const asked = front.requests.length;
  await succeeds(user, ...install("plain", "--offline"));
  expect(front.requests).toHaveLength(asked);
});

test("a tarball whose checksum is not listed is downloaded once", async () => {
  const listing = await (await fetch(`${registry.url}plain`)).text();
  const front = await serve((request, response) =>
    request.url.endsWith(".tgz")
      ? relayTo(registry.url)(request, response)
      : response.end(listing.replaceAll(registry.url, front.url).replace(/"(integrity|shasum)"/g, '"no-$1"')),
  );
  await succeeds(userWith(`registry=${front.url}`), ...install("plain"));
  expect(front.requests.filter(({ url }) => url.endsWith(".tgz"))).toHaveLength(1);
});

test("tarballs that a mirror lists on another host come from there, without the mirror's token", async () => {
  const files = await serve(relayTo(registry.url));
  const mirror = await serve(relayTo(registry.url, () => files.url));
  const lines = [`registry=${mirror.url}`, tokenLine(mirror.url, token)];
  await succeeds(userWith(...lines), ...install("plain"));
  expect(mirror.requests.map(({ headers }) => headers.authorization)).toEqual(Array(3).fill(`Bearer ${token}`));
  expect(files.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  await succeeds(userWith(...lines, `replace-registry-host=${files.host}`), ...install("plain"));
  expect(files.requests).toHaveLength(1);
});

test.for([
  ["a 401", "REGISTRY_DENIED", (response) => response.writeHead(401).end("bad token s3cret")],
  ["a 404", "PACKAGE_NOT_FOUND", (response) => response.writeHead(404).end("s3cret")],
  ["a 500", "REGISTRY_FAILED", (response) => response.writeHead(500).end("s3cret")],
  ["a stall", "REGISTRY_FAILED", (response) => response.writeHead(200).write("half")],
  ["other bytes under a 203", "INTEGRITY_MISMATCH", (response) => response.writeHead(203).end("other")],
  ["other bytes", "INTEGRITY_MISMATCH", (response) => response.end("other")],
])("%s from the host of a tarball names that host", async ([, code, answer]) => {
  const files = await serve((_, response) => answer(response));
  // Not relayed: the registry is shared with other tests, and can take longer than this timeout.
  const listing = (await (await fetch(`${registry.url}plain`)).text()).replaceAll(registry.url, files.url);
  const mirror = await serve(({ url }, response) =>
    url === "/plain" ? response.end(listing) : response.writeHead(404).end(),
  );
  const user = userWith(`registry=${mirror.url}`, tokenLine(files.url, "s3cret"), "fetch-timeout=1500");
  const message = await refuses(user, code, ...install("plain"));
  expect(message).toContain(files.host);
  expect(message).not.toContain("s3cret");
});

test("a listing or tarball past the limit is refused without waiting for its end", async () => {
  const huge = await serve((_, response) => response.writeHead(200, { "content-length": 2 ** 30 }).write("{"));
  const megabyte = gzipSync(Buffer.alloc(1024 ** 2, " "));
  const inflating = await serve((_, response) => {
    response.writeHead(200, { "content-encoding": "gzip" }).write(Buffer.concat(Array(600).fill(megabyte)));
  });
  const mirror = await serve(relayTo(registry.url, () => inflating.url));
  for (const [{ url }, limit] of [
    [huge, "256 MB"],
    [mirror, "512 MB"],
    [inflating, "256 MB"],
  ]) {
    expect(await refuses(userWith(`registry=${url}`), "LIMIT_EXCEEDED", ...install("plain"))).toContain(limit);
  }
});

test("a listing that arrives in many pieces brings no warning from Node", async () => {
  const listing = await (await fetch(`${registry.url}plain`)).text();
  const front = await serve(async (_, response) => {
    for (const piece of listing.match(/.{1,20}/gs))
      await new Promise((done) => response.write(piece, () => setTimeout(done, 5)));
    response.end();
  });
  expect((await succeeds(userWith(`registry=${front.url}`), ...install("plain"))).stderr).not.toContain("Warning");
});
