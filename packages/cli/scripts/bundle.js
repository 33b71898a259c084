// Bundles the CLI into dist/. Each dynamic import becomes a chunk, so a command parses only what it uses.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, parse } from "node:path";
import { fileURLToPath } from "node:url";
import { brotliCompressSync, constants } from "node:zlib";
import { build } from "esbuild";
import { moduleFacade, toCommonJs, withBundleRequire, withImportMark } from "./commonjs.js";
import { deferredEntryPoints, deferredLibraries } from "./deferred.js";
import { lateValues } from "./late-values.js";
import { licenceNotices } from "./notices.js";
import { pack } from "./pack.js";
import { withoutLibraries } from "./source-maps.js";
import { suppliedEntryPoints, suppliedTable } from "./supplied.js";
import { writeUpstreamPackage } from "./upstream-package.js";

const [MAIN, RUN, SANITIZER] = ["src/main.ts", "src/commands/run/run.ts", "../core/src/extensions/checks/sanitizer.ts"];
/** The starts that users wait for most often, each with what has run before it. */
const PACKS = [
  { name: "main", source: MAIN, after: [] },
  { name: "run", source: RUN, after: [MAIN] },
  { name: "terminal", source: "src/terminal/mode.ts", after: [MAIN, RUN] },
  { name: "sanitizer", source: SANITIZER, after: [MAIN, RUN] },
  {
    name: "confined-extension",
    source: "../core/src/extensions/confined/host/confined-extension.ts",
    after: [MAIN, RUN, SANITIZER],
  },
  {
    name: "confined-start",
    source: "../core/src/extensions/confined/host/start-process.ts",
    after: [MAIN, RUN, SANITIZER],
  },
  {
    name: "confined-connection",
    source: "../core/src/extensions/confined/host/connection.ts",
    after: [MAIN, RUN, SANITIZER],
  },
  ...["typebox", "sinclair-typebox", "ai.type"].map((name) => ({
    name,
    source: `supplied-${name}`,
    after: [],
  })),
  // A session's first tool call waits for these two.
  { name: "validator", source: "../core/src/agent/validate-schema.ts", after: [MAIN, RUN] },
  { name: "held-calls", source: "../ext-sandbox/src/calls/held-calls.ts", after: [MAIN, RUN] },
  ...["walk", "grep-search"].map((name) => ({ name, source: `../core/src/tools/${name}.ts`, after: [MAIN, RUN] })),
  { name: "mcp", source: "../ext-mcp/src/index.ts", after: [MAIN, RUN] },
  ...["openai-completions", "openai-responses", "anthropic-messages"].map((name) => ({
    name,
    source: `../core/src/ai/${name}/stream.ts`,
    after: [MAIN, RUN],
  })),
];

/** In characters. The source map of a larger one leaves its libraries out. */
const LARGE_CHUNK = 60_000;
const LEFT_OUT = "./scripts/left-out.cjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = join(root, "dist");

/** The packs, the chunks and the confined process's program all use the one copy. */
const sharedCodeCache = {
  name: "shared code cache",
  setup({ onResolve }) {
    onResolve({ filter: /(\/base|^\.)\/code-cache(\.ts)?$/ }, ({ kind }) =>
      kind === "entry-point" ? undefined : { path: "./code-cache.cjs", external: true },
    );
  },
};

/**
 * sharp's native builds take 20 MB, and its WebAssembly build 9. So its JavaScript is bundled, and bound to that one,
 * which the package depends on at the same version.
 */
const sharpInWebAssembly = {
  name: "sharp in WebAssembly",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\.\/sharp\.mjs$/ }, () => ({ path: "@img/sharp-wasm32/sharp.node", external: true }));
    // It would run programs to find out about the system's libraries.
    onLoad({ filter: /sharp[\\/]dist[\\/]libvips\.mjs$/ }, () => ({
      contents: 'export default { runtimePlatformArch: () => "wasm32" }',
    }));
  },
};

rmSync(outdir, { recursive: true, force: true });
const { metafile, outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: [
    { in: "src/main.ts", out: "main" },
    { in: "src/source-stacks.ts", out: "source-stacks" },
    { in: "src/sdk/index.ts", out: "sdk" },
    { in: "src/sdk/testing/index.ts", out: "testing" },
    { in: "src/sdk/testing/runner.ts", out: "test-runner" },
    { in: "src/host/load-check/child.ts", out: "load-check" },
    { in: "src/host/infer/ahead-thread.ts", out: "infer-thread" },
    { in: "../registry/src/store/unpack-thread.ts", out: "unpack-thread" },
    { in: "src/host/audit/notice-process.ts", out: "notice" },
    { in: "src/host/warm-up.ts", out: "warm-up" },
    // A confined process loads this when it first draws. It shares the theme and the keys with the supplied modules.
    { in: "src/ui/remote/mount.ts", out: "mount" },
    // The `pi` that a confined package starts.
    { in: "src/commands/run/confined-pi.ts", out: "confined-pi" },
    ...suppliedEntryPoints,
    ...deferredEntryPoints,
  ],
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  // White space goes in `toCommonJs`.
  minifySyntax: true,
  sourcemap: "external",
  sourcesContent: false,
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
  // jiti finds its transformer beside itself.
  external: ["jiti"],
  alias: {
    // pacote loads it to verify attestations.
    sigstore: LEFT_OUT,
    // minipass-fetch loads it for `textConverted()`.
    "iconv-lite": LEFT_OUT,
    // fetch-blob loads it where Node has no streams of its own.
    "web-streams-polyfill/dist/ponyfill.es2018.js": LEFT_OUT,
  },
  plugins: [sharedCodeCache, sharpInWebAssembly, deferredLibraries, lateValues],
  write: false,
});

// A confined extension's first call waits for its program, which starts soonest as one file.
await build({
  absWorkingDir: root,
  entryPoints: {
    confined: "src/confined.ts",
    "landlock-supervisor": "../core/src/sandbox/landlock/supervisor.ts",
    "code-cache": "../core/src/base/code-cache.ts",
    "bundle-require": "../core/src/base/bundle-require.ts",
    "proxy-preload": "../core/src/sandbox/network/proxy-preload.ts",
    "shell-starter": "../core/src/sandbox/shell/starter.ts",
    "write-redirect": "src/host/builtins/servers/write-redirect.ts",
  },
  outdir,
  outExtension: { ".js": ".cjs" },
  plugins: [sharedCodeCache, deferredLibraries],
  bundle: true,
  format: "cjs",
  platform: "node",
  target: "node20.19",
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: "warning",
  define: { "import.meta.url": "moduleUrl", "import.meta.dirname": "__dirname" },
  banner: { js: '"use strict"; const moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
});

const nameOf = (path) => parse(path).name;
for (const path of Object.keys(metafile.outputs)) if (path.endsWith(".map")) delete metafile.outputs[path];
const entries = new Map(
  Object.entries(metafile.outputs)
    .map(([path, { exports }]) => [nameOf(path), exports])
    .filter(([name]) => !/-[A-Z0-9]{8}$/.test(name)),
);
/** A dependency may assign to what it exports in more ways than these. */
const mayAssignExports = (input) =>
  /node_modules|^deferred:/.test(input) || /^export (let|var) /m.test(readFileSync(join(root, input), "utf8"));
const settled = new Set(
  Object.entries(metafile.outputs)
    .filter(([path, { inputs }]) => nameOf(path).startsWith("chunk-") && !Object.keys(inputs).some(mayAssignExports))
    .map(([path]) => nameOf(path)),
);
/** Only files with code of ours keep their source maps. */
const withOwnCode = new Set(
  Object.entries(metafile.outputs)
    .filter(([, { inputs }]) => Object.keys(inputs).some((input) => !input.includes("node_modules")))
    .map(([path]) => nameOf(path)),
);
/** Libraries are most of the bundle, and shorter names save a quarter of them. Keeping each `name` would slow our start. */
function isMostlyLibrary({ inputs }) {
  let lead = 0;
  for (const [input, { bytesInOutput }] of Object.entries(inputs))
    lead += input.includes("node_modules") ? bytesInOutput : -bytesInOutput;
  return lead > 0;
}
const shortened = new Set(
  Object.entries(metafile.outputs)
    .filter(([, output]) => isMostlyLibrary(output))
    .map(([path]) => nameOf(path)),
);
const textOf = new Map(outputFiles.map(({ path, text }) => [path, text]));
const codeOf = new Map();
const maps = {};
await Promise.all(
  outputFiles
    .filter(({ path }) => path.endsWith(".js"))
    .map(async ({ path, text }) => {
      const name = nameOf(path);
      const sourceMap = withOwnCode.has(name) ? textOf.get(`${path}.map`) : undefined;
      const { code, map } = await toCommonJs(text, entries, {
        isSettled: settled.has(name),
        shortenNames: shortened.has(name),
        sourceMap,
      });
      codeOf.set(name, code);
      if (map) maps[name] = code.length > LARGE_CHUNK ? withoutLibraries(JSON.parse(map)) : JSON.parse(map);
    }),
);
const packs = PACKS.map((each) => pack(metafile.outputs, codeOf, each));
const files = [...codeOf].map(([name, code]) => [name, entries.has(name) ? withBundleRequire(code) : code]);
for (const [name, code] of new Map([...files, ...packs.flatMap(({ files }) => files)]))
  writeFileSync(join(outdir, `${name}.cjs`), withImportMark(code));
const sections = Object.fromEntries(packs.map(({ name, sections }) => [name, sections]));
// The default quality takes ten seconds.
const params = { [constants.BROTLI_PARAM_QUALITY]: 6 };
writeFileSync(join(outdir, "source-maps.json.br"), brotliCompressSync(JSON.stringify({ maps, sections }), { params }));
for (const [name, exported] of entries) writeFileSync(join(outdir, `${name}.js`), moduleFacade(name, exported));
cpSync(join(root, "../core/src/models/catalogue"), join(outdir, "catalogue"), { recursive: true });
writeFileSync(join(outdir, "supplied.json"), JSON.stringify(suppliedTable(entries)));
writeUpstreamPackage(outdir, suppliedTable(entries), join(root, "../.."));
writeFileSync(join(outdir, "THIRD-PARTY-LICENSES.txt"), licenceNotices(root, metafile));
