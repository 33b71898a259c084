import { expect, test } from "vitest";
import { parseEntry } from "./entry.ts";
import { parsePackageRun } from "./npx.ts";

const parse = (line: string | string[], env = {}) =>
  parsePackageRun(typeof line === "string" ? line.split(" ") : line, env);

test.each(
  [
    "npx pkg a -y",
    "npx -y pkg a -y",
    "npx --yes -q -- pkg a -y",
    "npx -yq --loglevel error --prefer-offline pkg a -y",
    "/usr/local/bin/npx --yes=true pkg a -y",
    ["C:\\Program Files\\nodejs\\NPX.CMD", "pkg", "a", "-y"],
    "cmd /c npx -y pkg a -y",
    ["cmd.exe", "/d", "/s", "/C", "npx -y pkg a -y"],
    ["bash", "-c", "npx -y pkg a -y"],
    "npm exec --yes -- pkg a -y",
    "npm --silent x pkg -y -- a -y",
    "pnpm --silent dlx pkg a -y",
    "pnpx pkg a -y",
    "yarn dlx -q pkg a -y",
    "bunx pkg a -y",
    "bun x -y pkg a -y",
  ].map((line) => [line]),
)("%j runs pkg with its own two arguments", (line) => {
  expect(parse(line)).toMatchObject({ package: { source: "npm:pkg" }, args: ["a", "-y"] });
});

test.each([
  ["npx -y @a/b@latest", { source: "npm:@a/b@latest" }],
  [["npx", "b@>=1 <3"], { source: "npm:b@>=1 <3" }],
  ["npx -p @a/b@^1 run", { source: "npm:@a/b@^1", bin: "run" }],
  ["npx --package=b -- run", { source: "npm:b", bin: "run" }],
  ["npm exec run --package b", { source: "npm:b", bin: "run" }],
  ["pnpm --package=b dlx run", { source: "npm:b", bin: "run" }],
  ["npx b --package=c --registry=https://r.example", { source: "npm:b" }],
  ["npx --registry https://r.example b", { source: "npm:b", registry: "https://r.example" }],
  ["npx acme/tool#v1", { source: "github:acme/tool#v1" }],
  ["npx https://example.com/a.tgz", { source: "https://example.com/a.tgz" }],
])("%j names its package", (line, wanted) => {
  expect((parse(line) as any).package).toEqual(wanted);
});

test("the server's variables may name the registry", () => {
  expect(parse("npx b", { NPM_CONFIG_REGISTRY: "https://r.example" })).toMatchObject({
    package: { registry: "https://r.example" },
  });
  expect(parse("npx b", { npm_config_userconfig: "x" })).toEqual({
    unlocked: "pi does not follow its npm_config_userconfig",
  });
});

test.each([
  ["npx -c serve", "shell line"],
  ["npx --no b", "installed already"],
  ["npx -p a -p b c", "several packages"],
  ["npx -p a node x.js", "runs node beside"],
  ["npx ./server", "folder or file"],
  ["npx --registry=https://me:secret@r.example b", "no plain address"],
  ["npx git+https://secret@example.com/a/b", "credential"],
  ["npm --prefix x exec b", "flag --prefix"],
  ["npm exec b --token=secret", "flag --token"],
  ["bunx --bun b", "flag --bun"],
  ["npx -y", "nothing to run"],
  [["sh", "-c", "cd x && npx b"], "sh starts"],
  ["env A=b npx b", "env starts"],
])("%j is not locked, and the reason holds no secret", (line, reason) => {
  expect(parse(line)).toEqual({ unlocked: expect.stringContaining(reason) });
  expect(JSON.stringify(parse(line))).not.toContain("secret");
});

test.each(["node server.js", "npm run serve", "uvx b", "bun run x", "constructor x"])(
  "%s runs no npm package",
  (line) => {
    expect(parse(line)).toBeUndefined();
  },
);

test.each(["npx -y b", "npx.cmd -y b", "/opt/node/bin/npx -y b", "yarn dlx b"])(
  "%s may stand whole in the command",
  (line) => {
    const { command, args } = parseEntry("a", { command: line }, "here");
    expect(parse([command!, ...args!.map(String)])).toMatchObject({ spec: "b" });
  },
);
