// esbuild splits code only into ES modules, which cost Node a fifth of a run to resolve, link and wrap its own modules
// for. So each file is rewritten as CommonJS, and each entry keeps a thin ES module for those who import it.
import { transform } from "esbuild";

const CHUNK = /(["']\.\/[\w.-]+-[A-Z0-9]{8})\.js(["'])/g;
const OWN_IMPORT = /\bimport\(("\.\/[\w.-]+\.cjs")\)/g;
// An `import()` of node:http would load all that the module offers lazily, which includes the whole of fetch.
// Any other would keep its chunk out of the code cache.
const NODE_IMPORT = /\bimport\(("(?:node:[\w/]+|crypto)")\)/g;
const REQUIRE_NODE = "Promise.resolve(require($1)).then((all) => Object.create(all, { default: { value: all } }))";
const META = `const importUrl = (path) => require("node:url").pathToFileURL(path).href;
const importMeta = {
  dirname: __dirname, filename: __filename, url: importUrl(__filename), resolve: (name) => importUrl(require.resolve(name)),
};`;

export const BUNDLE_REQUIRE = 'require("./bundle-require.cjs").bundleRequire';

/** A script from a code cache cannot `import()`. The pattern skips the word in messages, and as a private method. */
export const usesImport = (code) => /(?<![`#])\bimport\((?!\)|\.\.\.)/.test(code);

// These two add to the banner's line, which has no place in the source map.
/** For a file that Node itself may load. */
export const withBundleRequire = (code) =>
  code.replace('"use strict";', `"use strict";require=${BUNDLE_REQUIRE}(module,require);`);
/** bundle-require.ts looks for this mark. */
export const withImportMark = (code) => (usesImport(code) ? `/* import() */${code}` : code);

/** esbuild would put two getters before each export, which slows both the start and every call between chunks. */
const withPlainExports = (text) =>
  text.replace(/\bexport \{(\n(?: +[\w$]+,?\n)*)\};\s*$/, (_, names) => `plainExports({${names}});`);
const PLAIN_EXPORTS = "function plainExports(all){module.exports=all}";

/**
 * `entries` are the names, without an extension, that a chunk may import beside other chunks. `isSettled` says that
 * nothing which it exports is assigned after it has run. No edit here moves a line, so `sourceMap` stays true.
 */
export function toCommonJs(text, entries, { isSettled, shortenNames, sourceMap }) {
  const renamed = (isSettled ? withPlainExports(text) : text)
    .replace(CHUNK, "$1.cjs$2")
    .replace(/\b(from |import[ (])"\.\/([\w.-]+)\.js"/g, (all, lead, name) =>
      entries.has(name) ? `${lead}"./${name}.cjs"` : all,
    );
  const mapComment = sourceMap
    ? `\n//# sourceMappingURL=data:application/json;base64,${Buffer.from(sourceMap).toString("base64")}`
    : "";
  return transform(
    renamed.replace(OWN_IMPORT, "Promise.resolve($1).then(require)").replace(NODE_IMPORT, REQUIRE_NODE) + mapComment,
    {
      sourcemap: Boolean(sourceMap),
      sourcesContent: false,
      format: "cjs",
      target: "node20.19",
      minifyWhitespace: true,
      minifyIdentifiers: shortenNames,
      keepNames: shortenNames,
      define: { "import.meta": "importMeta" },
      banner: `"use strict";${text.includes("import.meta") ? META : ""}${isSettled ? PLAIN_EXPORTS : ""}`,
    },
  );
}

export function moduleFacade(name, exported) {
  const bindings = exported.map((each, at) => `${JSON.stringify(each)}: e${at}`);
  const names = exported.map((each, at) => `e${at} as ${each}`);
  return `import all from "./${name}.cjs";\nconst { ${bindings.join(", ")} } = all;\nexport { ${names.join(", ")} };\n`;
}
