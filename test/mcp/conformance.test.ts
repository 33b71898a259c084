import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { peerPackage } from "../peers/upstream.ts";
import { scratch } from "../support/scratch.ts";
import { CHECKOUT, outcomeOf } from "../support/user.ts";

const VERSION = "0.2.0-alpha.12";
const REVISIONS = ["2025-03-26", "2025-11-25", "2026-07-28"];
/** `--suite` would start every scenario's client at once, and starve the other tests. */
const AT_ONCE = 2;

/** Scenarios in which the right thing is to stop, with what the user is told. */
const REFUSALS: Record<string, RegExp> = {
  "auth/scope-retry-limit": /needs a sign-in/,
  "auth/resource-mismatch": /does not match expected/,
  "auth/iss-supported-missing": /Issuer mismatch/,
  "auth/iss-wrong-issuer": /Issuer mismatch/,
  "auth/iss-unexpected": /Issuer mismatch/,
  "auth/iss-normalized": /Issuer mismatch/,
  "auth/metadata-issuer-mismatch": /Issuer mismatch/,
};

test("the connection passes every client scenario of the protocol itself", { timeout: 900_000 }, async (context) => {
  const suite = await peerPackage(context, "@modelcontextprotocol/conformance", VERSION);
  const folder = scratch();
  await build({
    entryPoints: [join(CHECKOUT, "test/support/mcp-conformance-client.ts")],
    outfile: join(folder, "client.mjs"),
    bundle: true,
    minifyWhitespace: true,
    format: "esm",
    platform: "node",
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  });
  const PATH = `${dirname(process.execPath)}:${process.env.PATH}`;
  // The suite starts anew for each scenario.
  const env = { PATH, HOME: folder, TMPDIR: folder, NODE_COMPILE_CACHE: join(folder, "compiled") };
  const conformance = (...args: string[]) => outcomeOf(spawn(suite.node, [suite.bin, ...args], { cwd: folder, env }));

  const { stdout: listing } = await conformance("list", "--client");
  const scenarios = [...listing.matchAll(/- (\S+) \[(.*)\]/g)].map(([, name, tags]) => ({ name: name!, tags: tags! }));
  const passed = new Set<string>();
  const runs = REVISIONS.flatMap((revision) =>
    scenarios.filter(({ tags }) => tags.includes(revision)).map(({ name }) => ({ name, revision })),
  ).values();
  async function work(): Promise<void> {
    for (const { name, revision } of runs) {
      const output = scratch();
      const selection = ["--scenario", name, "--spec-version", revision];
      await conformance("client", "--command", "node client.mjs", "--timeout", "300000", "-o", output, ...selection);
      const results = readdirSync(output, { recursive: true, encoding: "utf8" });
      const read = (file: string) => readFileSync(join(output, results.find((path) => path.endsWith(file))!), "utf8");
      const checks: { status: string }[] = JSON.parse(read("checks.json"));
      const faults = checks.filter((check) => /FAILURE|WARNING/.test(check.status));
      const label = `${name} at ${revision}`;
      expect.soft(faults, label).toEqual([]);
      expect.soft(checks, label).toContainEqual(expect.objectContaining({ status: "SUCCESS" }));
      expect.soft(read("stdout.txt"), label).toMatch(REFUSALS[name] ?? /^done\n$/);
      expect.soft(read("stderr.txt"), label).toBe("");
      passed.add(name);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  const page = readFileSync(join(CHECKOUT, "docs/mcp-connections.md"), "utf8");
  expect(page).toContain(`${passed.size} of the ${scenarios.length} client scenarios`);
  expect(page).toContain(VERSION);
  for (const { name, tags } of scenarios.filter(({ name }) => !passed.has(name))) {
    expect(tags).toBe("extension");
    expect(page).toContain(`\`${name}\``);
  }
});
