// Finding, reading and compiling a hundred small chunks costs more than running them. So a file that starts a common
// job becomes a pack, with copies of the chunks that it needs, which core's base/bundle-require.ts runs in their place.
import { parse } from "node:path";
import { BUNDLE_REQUIRE, usesImport } from "./commonjs.js";

const START = `module.exports = (entry) => own(entry, ${BUNDLE_REQUIRE}(module, require, packed));`;

/** esbuild leaves such characters in regular expressions, and one of them doubles the memory that a source takes. */
const toAscii = (code) =>
  code.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
const wrapped = (code) => `(function (module, require) {${toAscii(code)}\n})`;

/** `outputs` are those of esbuild's metafile. */
const importsOf = (outputs, path) =>
  outputs[path].imports.flatMap(({ path: other, kind, external }) =>
    kind === "import-statement" && !external ? other : [],
  );

/** The chunks that a file loads before it runs. */
function needsOf(outputs, path, found = new Set()) {
  for (const other of importsOf(outputs, path)) if (!found.has(other)) needsOf(outputs, other, found.add(other));
  return found;
}

/**
 * The files, by name, that replace the one built from `source`, which is a path or the name of an entry. The chunks of
 * the sources in `after` are left out. `sections` has the line, from 0, on which each chunk's copy starts.
 */
export function pack(outputs, codeOf, { name, source, after }) {
  const built = (input) => {
    const path = Object.keys(outputs).find((each) => outputs[each].entryPoint === input || parse(each).name === input);
    if (!path) throw new Error(`${input} starts no file of the bundle`);
    return path;
  };
  const entry = parse(built(source)).name;
  if (usesImport(codeOf.get(entry))) throw new Error(`${source} has an import() that a pack cannot hold`);
  const loaded = new Set(after.flatMap((input) => [...needsOf(outputs, built(input))]));
  const paths = [...needsOf(outputs, built(source))].filter((path) => !loaded.has(path));
  const chunks = paths.map((path) => parse(path).name).filter((chunk) => !usesImport(codeOf.get(chunk)));
  let text = "const packed = {\n";
  let line = 1;
  const sections = [];
  const append = (chunk, before, after) => {
    const part = `${before}${wrapped(codeOf.get(chunk))}${after}\n`;
    sections.push([line + before.split("\n").length - 1, chunk]);
    text += part;
    line += part.split("\n").length - 1;
  };
  for (const chunk of chunks) append(chunk, `"./${chunk}.cjs": `, ",");
  append(entry, "};\nconst own = ", ";");
  const files = [
    [entry, `${BUNDLE_REQUIRE}(module, require)("./pack-${name}.cjs")(module);\n`],
    [`pack-${name}`, `${text}${START}\n`],
  ];
  return { name: `pack-${name}`, files, sections };
}
