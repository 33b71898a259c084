import { isBuiltin } from "node:module";
import { isAbsolute } from "node:path";
import { nearest } from "@pi-market/core/base/nearest";
import { isInside } from "@pi-market/core/base/paths";
import { events } from "@pi-market/core/extensions/events/table";
import { isSuppliedPackage } from "@pi-market/core/resources/supplied-names";
import { isRelative, packageOf } from "../../../host/infer/modules.ts";
import type { Import, Scan } from "../../../host/infer/scan.ts";
import { suppliedModules } from "../../../host/supplied-modules.ts";
import type { PackageJson } from "../folder.ts";
import { error, type Finding, warning } from "./finding.ts";
import { recordAt } from "./package-json.ts";

/** Whether it brings in code that the scan has not read. */
export const isLibrary = ({ specifier }: Import): boolean =>
  !isRelative(specifier) &&
  !specifier.startsWith("node:") &&
  !isBuiltin(specifier) &&
  !isSuppliedPackage(packageOf(specifier));

/** The end of the sentence "FILE imports X, which", and how to mend that. */
function importFault(dir: string, json: PackageJson, each: Import): [string, string] | undefined {
  const { specifier, file } = each;
  const name = packageOf(specifier);
  if (isRelative(specifier) && !file) return ["does not exist", "Correct the path, or add the file."];
  if (isAbsolute(specifier) || (file && !isInside(dir, file))) {
    return ["is outside the package", "Move it into the package, or publish it as a dependency."];
  }
  if (isSuppliedPackage(name) && !Object.hasOwn(suppliedModules(), specifier)) {
    const offered = Object.keys(suppliedModules()).filter((one) => packageOf(one) === name);
    return ["pi does not supply", `Import from ${offered.join(", ")}.`];
  }
  if (!isLibrary(each) || name === json.name || /^#|:/.test(specifier)) return undefined;
  const listedIn = (field: string): boolean => Object.hasOwn(recordAt(json, field), name);
  if (["dependencies", "optionalDependencies", "peerDependencies"].some(listedIn)) return undefined;
  return listedIn("devDependencies")
    ? ['is only in "devDependencies"', `Move it to "dependencies": \`npm install --save-prod ${name}\`.`]
    : ["pi does not supply and package.json does not list", `Add it to "dependencies": \`npm install ${name}\`.`];
}

export function importFindings(dir: string, json: PackageJson, { imports }: Scan): Finding[] {
  const modules = imports.flatMap((each) => {
    const [fault, hint = ""] = importFault(dir, json, each) ?? [];
    return fault
      ? (each.guarded ? warning : error)("imports", `${each.from} imports ${each.specifier}, which ${fault}`, hint)
      : [];
  });
  const missingNames = imports.flatMap(({ from, specifier, names }) => {
    const offered = Object.hasOwn(suppliedModules(), specifier) && suppliedModules()[specifier]?.names;
    const missing = offered ? names.filter((name) => name !== "default" && !(name in offered)) : [];
    return missing.map((name) => ({ from, specifier, name }));
  });
  const names = missingNames.map(({ from, specifier, name }) => {
    const guess = nearest(name, Object.keys(suppliedModules()[specifier]?.names ?? {}));
    const hint = `It is undefined at run time. ${guess ? `Did you mean ${guess}?` : "Do without it, or write your own."}`;
    return warning("imports", `${from} imports "${name}" from ${specifier}, which pi does not supply`, hint);
  });
  return [...modules, ...names];
}

export function eventFindings({ unknownEvents }: Scan): Finding[] {
  return unknownEvents.map(({ where, name }) => {
    const guess = nearest(name, Object.keys(events));
    const hint = `That handler never runs. ${guess ? `Did you mean "${guess}"?` : "Remove it, or take an event from docs/reference.md."}`;
    return warning("events", `${where} listens for "${name}", which is no event`, hint);
  });
}
