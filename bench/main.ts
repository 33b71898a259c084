// Runs Pi Market and its rivals on the same work. Arguments pick groups by the start of their name. See docs/performance.md.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { codexRows } from "./codex.ts";
import { commandRows } from "./commands.ts";
import { confinedRows } from "./confined.ts";
import { installRows } from "./install.ts";
import { batchRows } from "./install-batch.ts";
import { pnpmRows } from "./install-pnpm.ts";
import { marketplaceRows } from "./marketplace.ts";
import { firstCallRows, mcpRows } from "./mcp.ts";
import type { Bench, Side } from "./measure.ts";
import { realPackageRows } from "./real-packages.ts";
import { installRival } from "./rivals.ts";
import { largeOutputRows, longSessionRows, manyPackagesRows } from "./scale.ts";
import { searchRows } from "./search.ts";
import { sizeRows } from "./sizes.ts";
import { HEADER, line, type Row } from "./table.ts";
import { terminalStartRows, typingRows } from "./terminal.ts";
import { builtinRows, plainTurnRows, resumeRows, toolCallRows } from "./turns.ts";
import { snapshotRows } from "./undo.ts";

const GROUPS: Record<string, (bench: Bench) => Promise<Row[]>> = {
  turn: plainTurnRows,
  codex: codexRows,
  builtins: builtinRows,
  confined: confinedRows,
  real: realPackageRows,
  calls: toolCallRows,
  search: searchRows,
  bash: commandRows,
  undo: snapshotRows,
  resume: resumeRows,
  install: installRows,
  "install-pnpm": pnpmRows,
  "install-batch": batchRows,
  marketplace: marketplaceRows,
  sizes: sizeRows,
  mcp: mcpRows,
  "mcp-first-call": firstCallRows,
  "terminal-start": terminalStartRows,
  "terminal-typing": typingRows,
  "scale-packages": manyPackagesRows,
  "scale-session": longSessionRows,
  "scale-output": largeOutputRows,
};

const OWN = fileURLToPath(new URL("../packages/cli/bin/pi.js", import.meta.url));
const rounds = Number(process.env.ROUNDS ?? 15);
const wanted = process.argv.slice(2).map((word) => word.toLowerCase());
const stray = wanted.find((word) => !Object.keys(GROUPS).some((name) => name.startsWith(word)));
if (stray !== undefined) {
  console.error(`No group's name starts with "${stray}". They are ${Object.keys(GROUPS).join(", ")}.`);
  process.exit(1);
}
const isWanted = (name: string): boolean =>
  wanted.length === 0 ? !name.startsWith("scale") : wanted.some((word) => name.startsWith(word));

const root = mkdtempSync(join(tmpdir(), "pi-bench-"));
// It can hold gigabytes, so it goes after Ctrl-C too.
process.on("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
let prefix = process.env.UPSTREAM && resolve(process.env.UPSTREAM);

const rival = (spec: string): string => installRival(root, spec);

function upstream(): string {
  prefix ||= dirname(rival("@earendil-works/pi-coding-agent@1.11.0"));
  return prefix;
}

function newSide(ours: boolean): Side {
  const home = mkdtempSync(join(root, "home-"));
  const project = join(home, "project");
  mkdirSync(project);
  writeFileSync(join(project, "notes.txt"), "A short file.\n");
  const quiet = { PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0", NO_UPDATE_NOTIFIER: "1" };
  const env = { PATH: process.env.PATH, ...quiet, HOME: home, TMPDIR: home };
  const bin = ours ? OWN : join(upstream(), "node_modules/.bin/pi");
  return { ours, bin, home, project, agentDir: join(home, ".pi/agent"), env };
}

const official = execFileSync(process.env.OFFICIAL_NODE ?? process.execPath, ["-p", "process.versions.node"]);
const nodes = `Node ${process.versions.node} (${String(official).trim()} against native programs)`;
console.log(`${nodes}, medians of ${rounds} (install-pnpm: best runs; scale: one run)\n\n${HEADER}`);
for (const [name, rowsOf] of Object.entries(GROUPS)) {
  if (isWanted(name)) console.log((await rowsOf({ rounds, newSide, upstream, rival })).map(line).join("\n"));
}
