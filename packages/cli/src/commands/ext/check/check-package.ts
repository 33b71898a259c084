import { join } from "node:path";
import { PiError } from "@pi-market/core/base/errors";
import { readPackageJson } from "@pi-market/core/base/json";
import type { Inference } from "@pi-market/core/capabilities/inference";
import { type Manifest, parseManifest } from "@pi-market/core/resources/manifest";
import { packageFiles } from "@pi-market/core/resources/package-files";
import type { Part } from "@pi-market/core/resources/part";
import type { Plugin } from "@pi-market/core/resources/plugin";
import { pluginManifestIn } from "@pi-market/core/resources/plugin-marks";
import type { ResourceKind } from "@pi-market/core/resources/types";
import { isCodeless } from "@pi-market/registry/installed/codeless";
import { inferFromScan } from "../../../host/infer/from-scan.ts";
import { type Scan, scanSource } from "../../../host/infer/scan.ts";
import { type FolderPolicy, readFolderPolicy } from "../../../host/trust/folder-policy.ts";
import type { PackageJson } from "../folder.ts";
import { missingCapabilities, propose, undeclaredFindings, unusedFindings } from "./capabilities.ts";
import { skippedDocuments } from "./documents.ts";
import { error, type Finding, type Topic, warning } from "./finding.ts";
import { eventFindings, importFindings } from "./imports.ts";
import { createLoader, type LoadOutcome } from "./load.ts";
import { PEER, packageJsonFindings, peerFindings, recordAt, strictJsonFindings } from "./package-json.ts";
import { ONE_OBJECT, schemaFindings } from "./schema.ts";
import { absentFindings, tarballFindings } from "./tarball.ts";

export interface CheckResult {
  /** Absent where it is not valid. */
  manifest?: Manifest;
  tools: string[];
  commands: string[];
  findings: Finding[];
  /** What an install would list. */
  plugin?: Pick<Plugin, "formats" | "leftOut"> & { parts: Part[] };
  /** A whole `pi` field, for a package that declares no capabilities. */
  proposal?: { pi: PackageJson; notes: string[] };
  /** For such a package: what an install would give it, and ask about. */
  inference?: Inference;
  /** For one that declares some: those that it was found to need as well. */
  missing?: string[];
}

export const passes = ({ findings }: CheckResult): boolean => findings.every(({ level }) => level !== "error");

/** pi's errors address a user, and here the reader is the author. */
const hintForAuthor = (hint: string): string =>
  hint
    .replace(/^Its author (?:should|can) (.)/, (_, first: string) => first.toUpperCase())
    .replace(/ ?Tell its author\./, "") || "Mend what this names. The types of @pi-market/core give each shape.";

const MENDS = {
  import: 'Check the path. For a package, run `npm install`, and see that "dependencies" lists it.',
  code: "Mend that. A factory should only register, and leave other work to handlers.",
};

/** Skills and prompt templates that a session would skip. */
function documentFindings(files: Record<ResourceKind, string[]>): Promise<Finding[]> {
  const sources = (paths: string[]) =>
    paths.map((path) => ({ path, source: "cli", scope: "temporary", origin: "top-level" }) as const);
  return skippedDocuments({ skills: sources(files.skills), prompts: sources(files.prompts) });
}

function loadFindings({ failure, diagnostics, schemas }: LoadOutcome, earlier: readonly Finding[]): Finding[] {
  const findings = Object.entries(schemas).flatMap(([tool, parameters]) => schemaFindings(tool, parameters));
  for (const { level, message, hint = "Change the registration that this names." } of diagnostics) {
    // The source has told of most events and imports, with their place.
    const ending = /(listens for|imports) ".*/.exec(message)?.[0];
    if (!ending || !earlier.some((each) => each.message.endsWith(ending)))
      findings.push({ level, check: "load", message, hint });
  }
  if (!failure || earlier.some(({ check, level }) => check === "capabilities" && level === "error")) return findings;
  // A confined extension cannot even register such a tool.
  if (failure.origin === "schema") return [...findings, error("schema", failure.message, ONE_OBJECT)];
  const mend = failure.origin ? MENDS[failure.origin] : hintForAuthor(failure.hint);
  return [...findings, error("load", failure.message, mend)];
}

/** A failure that may be the check's own doing is no fault of the package. */
function downgradeOwnFailure(
  loaded: LoadOutcome,
  { capabilities, config = [] }: Manifest,
  { uses }: Scan,
): [LoadOutcome, Finding[]] {
  const { failure, withheld } = loaded;
  const needsFull = capabilities.includes("full") && uses.some(({ needs }) => needs[0] === "full");
  const unset = config.find(({ name, required }) => required && failure?.message.includes(name));
  if (!failure || !(withheld || needsFull || unset)) return [loaded, []];
  const cause = `A check withholds "${unset?.name ?? withheld?.capability ?? "full"}", and without that it did not load`;
  const hint = "What it registers was not checked. Try it with `pi ext call`, or move that work into a handler.";
  const message = `${cause} (${failure.message})`;
  return [{ ...loaded, failure: undefined }, [warning("load", message, hint)]];
}

function policyFindings(policy: FolderPolicy, { capabilities, undeclared }: Manifest): Finding[] {
  const ofFolder = policy([]);
  if (ofFolder) return [error("policy", `${ofFolder.message}, so its code was not loaded`, ofFolder.hint)];
  const refusals = undeclared ? [] : capabilities.flatMap((each) => policy([each]) ?? []);
  return refusals.map(({ message }) =>
    warning("policy", message, "It was loaded without that, and you could not install it."),
  );
}

async function checkContents(dir: string, json: PackageJson, policy: FolderPolicy, result: CheckResult): Promise<void> {
  const { findings } = result;
  const manifest = parseManifest(json, "package.json");
  result.manifest = manifest;
  const { capabilities, undeclared, resources, trustItems, config, configFaults = [] } = manifest;
  findings.push(...configFaults.map((fault) => error("manifest", fault, "See docs/configure.md.")));
  const absent = absentFindings(dir, manifest);
  findings.push(...peerFindings(manifest), ...absent);
  if (absent.length > 0) return;
  const files = await packageFiles(dir, manifest);
  const offered = Object.values(files).flat();
  if (offered.length === 0) {
    const hint = 'List its entry, as in "pi": { "extensions": ["./src/index.ts"] }.';
    findings.push(error("manifest", "The package has no extensions, skills, prompts or themes", hint));
    return;
  }

  findings.push(...(await documentFindings(files)));
  const trustModule = trustItems ? [join(dir, trustItems)] : [];
  const scan = scanSource(dir, [...files.extensions, ...trustModule]);
  if (trustItems)
    scan.uses.push({ needs: ["full"], certainty: "sure", what: '"pi.trustItems"', where: "package.json" });
  const needed = [...offered, ...trustModule, ...scan.imports.flatMap(({ file }) => file ?? [])];
  findings.push(
    ...(await tarballFindings(dir, json, needed)),
    ...importFindings(dir, json, scan),
    ...eventFindings(scan),
  );
  findings.push(...scan.syntaxErrors.map((message) => error("load", message, "Mend the syntax there.")));
  if (scan.syntaxErrors.length > 0) return;

  const load = createLoader(dir, { name: manifest.name ?? dir, entries: files.extensions, config }, policy);
  const [loaded, downgraded] = downgradeOwnFailure(await load(capabilities), manifest, scan);
  findings.push(...policyFindings(policy, manifest), ...downgraded);
  Object.assign(result, { tools: loaded.tools, commands: loaded.commands });
  const readable = [...capabilities, ...(config ?? []).map(({ name }) => `env:${name}`)];
  findings.push(...undeclaredFindings(readable, scan, loaded));
  if (!capabilities.includes("full")) result.missing = missingCapabilities(readable, scan, loaded);
  findings.push(...loadFindings(loaded, findings));
  if (undeclared && !isCodeless(dir, manifest)) {
    const hint = loaded.failure
      ? "Once it loads, this check proposes a list."
      : "`pi ext check --write` puts the proposed ones in package.json.";
    const message = 'There is no "pi.capabilities", so an install infers them, and users are asked for the rest';
    findings.push(warning("capabilities", message, hint));
  }
  if (loaded.failure) return;
  if (!capabilities.includes("full")) return void findings.push(...(await unusedFindings(capabilities, scan, load)));

  const { notes, capabilities: least } = await propose(scan, load);
  if (undeclared) {
    result.inference = inferFromScan(scan);
    const kinds = Object.entries(resources ? {} : files).filter(([, paths]) => paths.length > 0);
    const listed = kinds.map(([kind]) => [kind, [`./${kind}`]]);
    result.proposal = {
      pi: { peer: PEER, ...Object.fromEntries(listed), ...recordAt(json, "pi"), capabilities: least },
      notes,
    };
  } else if (notes.length === 0) {
    const hint = `It loads confined, with "capabilities": ${JSON.stringify(least)}.`;
    findings.push(warning("capabilities", '"full" is declared, and as far as pi can tell less would do', hint));
  }
}

/** Runs nothing but the package's own extensions: confined, under the user's policy, and with nothing of the user's. */
export async function checkPackageFolder(dir: string): Promise<CheckResult> {
  const result: CheckResult = { tools: [], commands: [], findings: [] };
  const policy = await readFolderPolicy(dir);
  let topic: Topic = "manifest";
  try {
    const json = readPackageJson(dir);
    result.findings.push(...strictJsonFindings(dir), ...packageJsonFindings(json));
    const other = pluginManifestIn(dir);
    if (other) {
      const message = `package.json makes it a pi package, so pi does not read ${other}`;
      result.findings.push(warning("manifest", message, "Of its parts, pi takes only what package.json offers."));
    }
    // By itself first, so that a fault in it gets its own topic.
    topic = "peer";
    parseManifest({ ...json, pi: { peer: recordAt(json, "pi").peer } }, "package.json");
    topic = "manifest";
    await checkContents(dir, json, policy, result);
  } catch (thrown) {
    if (!(thrown instanceof PiError)) throw thrown;
    result.findings.push(error(topic, thrown.message, hintForAuthor(thrown.hint)));
  }
  const once = new Map(result.findings.map((finding) => [finding.message, finding]));
  return { ...result, findings: [...once.values()] };
}
