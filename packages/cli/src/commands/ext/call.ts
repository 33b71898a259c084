import { text } from "node:stream/consumers";
import type { ToolCallOutcome } from "@pi-market/core/agent/tool-call";
import { PiError } from "@pi-market/core/base/errors";
import { parseJson, readPackageJson } from "@pi-market/core/base/json";
import { nearest } from "@pi-market/core/base/nearest";
import { printable } from "@pi-market/core/base/printable";
import { isRecord } from "@pi-market/core/base/record";
import { findLocations } from "@pi-market/core/config/locations";
import type { Run } from "@pi-market/core/extensions/types/command-row";
import { readManifest } from "@pi-market/core/resources/package-files";
import { RESOURCE_KINDS } from "@pi-market/core/resources/types";
import type { Session } from "@pi-market/core/runtime/session";
import { SessionManager } from "@pi-market/core/session/session-manager";
import { headlessUi } from "../../host/headless-ui.ts";
import { runTool } from "../../host/session/call-tool.ts";
import { createRuntime } from "../../host/session/create-runtime.ts";
import type { Invocation } from "../../host/session/invocation.ts";
import { runUntilExit } from "../../host/session/run-until-exit.ts";
import { jsonText } from "../../io/print-json.ts";
import { printNotice, report } from "../../io/report.ts";
import { safeForStdout, writeOut } from "../../io/stdout.ts";
import { reserveStdout } from "../../io/stdout-guard.ts";
import { hasKeyword } from "./folder.ts";
import { readFolderPolicy } from "./folder-policy.ts";
import { type GrantOption, holdFolder } from "./held-folder.ts";

/** This folder, and nothing else of the project's or the user's. */
const FOLDER: Invocation["gate"] = { approve: false, explicit: { extensions: ["."] }, disabled: [...RESOURCE_KINDS] };
/** What a run here would load, guards included. No MCP server is started. */
const INSTALLED: Invocation["gate"] = {
  approve: undefined,
  held: undefined,
  explicit: { extensions: ["-builtin:mcp"] },
  disabled: [],
};

async function readArguments(given: string): Promise<Record<string, unknown>> {
  const hint = `Quote one object for the shell, as in '{"key": "ABC-1"}', or pipe it in and write - in its place.`;
  try {
    const args = parseJson(given === "-" ? await text(process.stdin) : given, "arguments");
    if (isRecord(args)) return args;
  } catch (error) {
    if (error instanceof PiError) throw new PiError("USAGE", `The arguments are not JSON (${error.message})`, hint);
    throw error;
  }
  throw new PiError("USAGE", "The arguments are not a JSON object", hint);
}

const extensionTools = ({ tools }: Session): string[] =>
  tools.describe().flatMap(({ name, sourceInfo }) => (sourceInfo.source === "builtin" ? [] : name));

function unknownTool(name: string, known: string[]): PiError {
  const guess = nearest(name, known);
  const others =
    known.length > 0 ? `The tools are ${known.join(", ")}.` : "Run this in an extension's folder, or install one.";
  return new PiError("USAGE", `No extension here has a tool "${name}"`, guess ? `Did you mean ${guess}?` : others);
}

function print({ result: { content, details, structuredContent }, isError }: ToolCallOutcome, json?: boolean): void {
  const blocks = content.map((block) => (block.type === "text" ? block.text : `[${block.mimeType}; --json prints it]`));
  const plain = blocks.join("\n").replace(/\n?$/, "\n");
  if (json) writeOut(jsonText({ content, details, structuredContent, isError }));
  else if (isError) process.stderr.write(printable(plain));
  else writeOut(safeForStdout(plain));
}

export const run: Run<{ json?: boolean } & GrantOption> = async ([name = "", given = "{}"], options) => {
  const args = await readArguments(given);
  const locations = findLocations();
  // Any other project may have an `index.js` or an `extensions/` folder, and those are not ours to run.
  const here = readPackageJson(locations.cwd);
  const isPackage = isRecord(here.pi) || hasKeyword(here);
  const held = isPackage ? await holdFolder(locations.cwd, options) : undefined;
  const refusal = isPackage
    ? (await readFolderPolicy(locations.cwd))((held ?? readManifest(locations.cwd)).capabilities)
    : undefined;
  const gates = isPackage && !refusal ? [{ ...FOLDER, held }, INSTALLED] : [INSTALLED];
  const gate = { restore: false };

  reserveStdout();
  const mode = { mode: "print", hasUI: false, ui: headlessUi(printNotice), report } as const;
  const runtime = createRuntime({ locations, choices: {}, gate, isMain: true }, mode);
  return runUntilExit(runtime, async () => {
    const known = new Set<string>();
    for (const next of gates) {
      await runtime.close();
      Object.assign(gate, next);
      await runtime.load(await runtime.openWorkspace(locations.cwd), SessionManager.inMemory(locations.cwd));
      await runtime.start();
      for (const tool of extensionTools(runtime.session)) known.add(tool);
      if (!known.has(name)) continue;
      const outcome = await runTool(runtime.session, name, args);
      print(outcome, options.json);
      return Number(outcome.isError);
    }
    throw refusal ?? unknownTool(name, [...known]);
  });
};
