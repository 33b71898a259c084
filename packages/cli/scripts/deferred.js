// Libraries that are imported by code which runs often, and used seldom. Each becomes a file of its own, and its
// importer gets a stand-in that loads the file at first use. So the importer must keep the library as a whole: taking
// a member out at its top would load it at once.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const fromRegistry = createRequire(new URL("../../registry/", import.meta.url));
const sourceFile = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The importer, and what it imports. Each is CommonJS. */
const DEFERRED = [
  [sourceFile("core/src/base/yaml.ts"), "yaml"],
  [sourceFile("core/src/extensions/compile/quick-compile.ts"), "@babel/parser"],
  [sourceFile("registry/src/npm/release-window.ts"), "@npmcli/arborist/lib/release-age-exclude.js"],
  // For a project's workspaces.
  [fromRegistry.resolve("@npmcli/config"), "@npmcli/package-json"],
  [fromRegistry.resolve("@npmcli/config"), "@npmcli/map-workspaces"],
  // For npm's HTTP cache.
  [fromRegistry.resolve("make-fetch-happen/lib/cache/entry.js"), "cacache"],
  [fromRegistry.resolve("make-fetch-happen/lib/cache/policy.js"), "http-cache-semantics"],
  [fromRegistry.resolve("make-fetch-happen/lib/cache/policy.js"), "negotiator"],
  [fromRegistry.resolve("socks-proxy-agent"), "socks"],
].map(([importer, specifier]) => ({ importer, specifier, out: `deferred-${specifier.replace(/^.*\/|\.js$/g, "")}` }));

export const deferredEntryPoints = DEFERRED.map(({ importer, specifier, out }) => ({
  in: createRequire(importer).resolve(specifier),
  out,
}));

const standIn = (out) => `const library = () => require("./${out}.cjs").default;
module.exports = new Proxy(function () {}, {
  get: (_, key) => library()[key],
  apply: (_, self, args) => Reflect.apply(library(), self, args),
  construct: (_, args) => Reflect.construct(library(), args),
});`;

export const deferredLibraries = {
  name: "deferred libraries",
  setup({ onResolve, onLoad }) {
    for (const { importer, specifier, out } of DEFERRED) {
      onResolve({ filter: new RegExp(`^${specifier}$`) }, (found) =>
        found.importer === importer ? { path: out, namespace: "deferred" } : undefined,
      );
    }
    onResolve({ filter: /./, namespace: "deferred" }, ({ path }) => ({ path, external: true }));
    onLoad({ filter: /./, namespace: "deferred" }, ({ path }) => ({ contents: standIn(path) }));
  },
};
