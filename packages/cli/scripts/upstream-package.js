// Extensions that start a child agent look on disk for upstream's package, its program and the packages beside it. This
// lays out files of those names that lead to pi's own.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";

const MAIN = "@earendil-works/pi-coding-agent";

const LAUNCHERS = {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is shell code
  "bin/pi": '#!/bin/sh\nexec "${PI_PARENT_NODE:-node}" "${0%/*}/../dist/cli.js" "$@"\n',
  "bin/pi.cmd": '@"%PI_PARENT_NODE%" "%~dp0..\\dist\\cli.js" %*\r\n',
};

/** `table` is that of the supplied modules, and `checkout` has the manual. */
export function writeUpstreamPackage(outdir, table, checkout) {
  const modules = "upstream/node_modules";
  const base = readFileSync(new URL("../src/sdk/supplied/coding-agent.base.ts", import.meta.url), "utf8");
  const [, version] = /VERSION = "(.+)"/.exec(base);
  const write = (path, text, mode) => {
    mkdirSync(dirname(join(outdir, modules, path)), { recursive: true });
    writeFileSync(join(outdir, modules, path), text, { mode });
  };
  const from = (path, target) => posix.relative(posix.dirname(`/dist/${modules}/${path}`), target);

  const manifests = new Map();
  for (const { name: module, specifiers } of table) {
    for (const specifier of specifiers) {
      const [, name, subpath] = /^((?:@[^/]+\/)?[^/]+)(.*)$/.exec(specifier);
      const file = `dist${subpath || "/index"}.js`;
      const path = `${name}/${file}`;
      write(path, `export * from "${from(path, `/dist/supplied-${module}.js`)}";\n`);
      if (!manifests.has(name)) {
        const description = "Leads to Pi Market's module of this name";
        const exports = { "./package.json": "./package.json" };
        manifests.set(name, {
          name,
          version,
          description,
          private: true,
          type: "module",
          main: "dist/index.js",
          exports,
        });
      }
      manifests.get(name).exports[`.${subpath}`] = `./${file}`;
    }
  }
  Object.assign(manifests.get(MAIN), { bin: { pi: "dist/cli.js" }, piConfig: { configDir: ".pi" } });
  for (const [name, manifest] of manifests) write(`${name}/package.json`, `${JSON.stringify(manifest, null, 2)}\n`);

  const cli = `${MAIN}/dist/cli.js`;
  write(cli, `#!/usr/bin/env node\nimport "${from(cli, "/bin/pi.js")}";\n`, 0o755);
  for (const [path, text] of Object.entries(LAUNCHERS)) write(`${MAIN}/${path}`, text, 0o755);
  for (const path of ["README.md", "CHANGELOG.md", "docs"])
    cpSync(join(checkout, path), join(outdir, modules, MAIN, path), { recursive: true });
}
