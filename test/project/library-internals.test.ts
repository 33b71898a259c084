// What we use of libraries and of Node beyond their documented API. After an upgrade, a failure here says what broke.
import { ChildProcess } from "node:child_process";
import { createSocket } from "node:dgram";
import { Resolver } from "node:dns";
import { readdirSync, readFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { Socket } from "node:net";
import { dirname, join } from "node:path";
import { PassThrough } from "node:stream";
import { TLSSocket } from "node:tls";
import { expect, test } from "vitest";
import { CHECKOUT } from "../support/user.ts";

const packages = join(CHECKOUT, "packages");
const requireIn = (name: string) => createRequire(join(packages, name, "package.json"));
const symbolsOf = (holder: object) => Object.getOwnPropertySymbols(holder).map(({ description }) => description);

/** By a library's inner file: what we take from it, and a check of that. */
const INNER_FILES: Record<string, [use: string, check: (module: any) => void]> = {
  "@earendil-works/pi-tui/dist/tui.js": [
    "the marks around the editor's cursor, which survive when others' lines are cleaned",
    (module) =>
      expect([module.FAKE_CURSOR_START, module.FAKE_CURSOR_END]).toEqual(
        Array(2).fill(expect.stringMatching(/^\p{Cc}/u)),
      ),
  ],
  "@earendil-works/pi-tui/dist/colors.js": [
    "colours for themes, without loading the whole library",
    ({ colorToRgb, indexedColor, parseColor }) =>
      expect([colorToRgb(parseColor("#ff0000")), colorToRgb(indexedColor(196))]).toMatchObject(
        Array(2).fill({ r: 255, g: 0, b: 0 }),
      ),
  ],
  "@earendil-works/pi-tui/dist/terminal-image.js": [
    "which lines hold an image, and must not be clipped",
    ({ isImageLine }) => expect(["\x1b_Ga=T;AA\x1b\\", "text"].map(isImageLine)).toEqual([true, false]),
  ],
  "@npmcli/arborist/lib/release-age-exclude.js": [
    "npm's reading of min-release-age-exclude",
    ({ isReleaseAgeExcluded }) =>
      expect(["@a/b", "c"].map((name) => isReleaseAgeExcluded(name, ["@a/*"]))).toEqual([true, false]),
  ],
  "@npmcli/config/lib/definitions/index.js": [
    "npm's settings, for its own loader",
    (module) =>
      expect(module).toMatchObject({ definitions: { registry: {} }, shorthands: {}, flatten: expect.any(Function) }),
  ],
  "@npmcli/config/lib/env-replace.js": [
    "variables in a repository's .npmrc",
    (envReplace) => expect(envReplace("${A}-${B}", { A: "a" })).toBe("a-${B}"),
  ],
  "npm-install-checks/lib/current-env.js": [
    "the C library, for optional dependencies",
    ({ libc }) => expect([libc("linux"), libc("darwin")]).toEqual([expect.stringMatching(/^(glibc|musl)$/), undefined]),
  ],
};
/** Its manual shows this path. */
const DOCUMENTED = ["highlight.js/lib/common"];

const importers = new Map<string, string[]>();
for (const name of readdirSync(packages)) {
  for (const path of readdirSync(join(packages, name, "src"), { recursive: true, encoding: "utf8" })) {
    if (!/(?<!\.test|\.d)\.ts$/.test(path)) continue;
    const source = readFileSync(join(packages, name, "src", path), "utf8");
    for (const [, file] of source.matchAll(/(?:from |import\()"([@a-z][^"]*\/(?:dist|lib)\/[^"]+)"/g))
      importers.set(file!, [...(importers.get(file!) ?? []), `${name}/src/${path}`]);
  }
}

test("each inner file that the source imports has a row here", () => {
  expect([...importers.keys()].sort()).toEqual([...Object.keys(INNER_FILES), ...DOCUMENTED].sort());
});

for (const [file, [use, check]] of Object.entries(INNER_FILES)) {
  const users = importers.get(file) ?? [];
  test(`${file} gives ${users.join(" and ")} ${use}`, () => check(requireIn(users[0]!.split("/")[0]!)(file)));
}

const jiti = (file: string) => join(dirname(requireIn("core").resolve("jiti/package.json")), "dist", file);

test("jiti's core takes our import function and runs modules through node:vm, for loading extensions with a code cache", async () => {
  expect(readFileSync(jiti("jiti.cjs"), "utf8")).toMatch(/require\("node:vm"\)[\s\S]*runInThisContext/);
  const nativeImport = async (id: string) => ({ id });
  const loader = requireIn("core")(jiti("jiti.cjs"))(import.meta.filename, {}, { createRequire, nativeImport });
  expect(await loader.import("node:os")).toMatchObject({ id: "node:os" });
});

test("jiti's Babel compiles TypeScript and takes a plugin, for the compile cache and pi ext check", () => {
  const names: string[] = [];
  const plugins = [() => ({ visitor: { Identifier: ({ node }) => void names.push(node.name) } })];
  const { code } = requireIn("core")(jiti("babel.cjs"))({
    source: "const a: number = 1",
    filename: "a.ts",
    ts: true,
    babel: { plugins },
  });
  expect([code, names]).toEqual([expect.stringContaining("const a = 1"), expect.arrayContaining(["a"])]);
});

test("sharp's bundled files and its WebAssembly build fit together, as scripts/bundle.js binds them", () => {
  const version = (name: string) =>
    JSON.parse(readFileSync(join(CHECKOUT, "node_modules", name, "package.json"), "utf8")).version;
  expect(version("@img/sharp-wasm32")).toBe(version("sharp"));
  expect(readdirSync(join(CHECKOUT, "node_modules/sharp/dist"))).toEqual(
    expect.arrayContaining(["sharp.mjs", "libvips.mjs"]),
  );
});

test.each<[string, () => unknown]>([
  ["Module._load, by which dependencies get the supplied modules", () => (Module as any)._load],
  ["Module#_compile, by which a pack loads the bundle's other files", () => (Module.prototype as any)._compile],
  ["ChildProcess#spawn, by which a child's output is kept off stdout", () => (ChildProcess.prototype as any).spawn],
  [
    "the JSStream beneath a TLS socket, for a confined process's connections",
    () => (new TLSSocket(new PassThrough() as any) as any)._handle._parent.readBuffer,
  ],
  [
    "a socket's way to replace its handle, for the same",
    () => symbolsOf(Socket.prototype).some((name) => /ReinitializeHandle/i.test(name!)),
  ],
  [
    "the state of a UDP socket, which a confined process may not use",
    () => symbolsOf(createSocket("udp4")).includes("state symbol"),
  ],
  ["a resolver's handle, for the same", () => (new Resolver() as any)._handle.queryA],
])("Node has %s", (_, find) => expect(find()).toBeTruthy());

test("Google's client for a federated identity keeps its token exchange's transport in stsCredential", () => {
  const { GoogleAuth } = requireIn("core")("google-auth-library");
  const source = { audience: "a", subject_token_type: "t", credential_source: { file: "unread" } };
  const client = new GoogleAuth().fromJSON({ type: "external_account", ...source });
  expect(client.stsCredential.transporter.defaults).toEqual({});
});

test("Node starts every program through ChildProcess.prototype.spawn, with its envPairs, for linking child agents", async () => {
  const { exec } = process.getBuiltinModule("node:child_process");
  const prototype = ChildProcess.prototype as any;
  const { spawn } = prototype;
  prototype.spawn = function (options: any) {
    return spawn.call(this, { ...options, envPairs: [...options.envPairs, `ADDED=${options.args[1]}`] });
  };
  const output = new Promise((resolve) => exec("printenv ADDED", (_, stdout) => resolve(stdout)));
  prototype.spawn = spawn;
  expect(await output).toBe("-c\n");
});
