// No package may take a name that pi or upstream uses, so the lists of those are held to the source and the manuals.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isConfigName, isPiName } from "../../packages/core/src/capabilities/config-name.ts";
import { SETTINGS_FILES } from "../../packages/core/src/config/locations.ts";
import { isPiKey } from "../../packages/core/src/sandbox/settings-view.ts";
import { upstream } from "../peers/upstream.ts";
import { CHECKOUT } from "../support/user.ts";

const textsIn = (folder: string, ending: RegExp): string[] =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => ending.test(name))
    .map((name) => readFileSync(join(folder, name), "utf8"));
const namesIn = (texts: string[], pattern: RegExp): string[] => [
  ...new Set(texts.flatMap((text) => [...text.matchAll(pattern)].map((match) => match[1]!))),
];

test("every name that the source joins to the agent folder or a .pi is pi's", () => {
  const packages = join(CHECKOUT, "packages");
  const sources = readdirSync(packages).flatMap((name) => textsIn(join(packages, name, "src"), /(?<!\.test)\.ts$/));
  const joined =
    /(?:join|resolve)\([\w., ]*?(?:agentDir|getAgentDir\(\)|CONFIG_DIR_NAME|(?:scope|project|user)\.dir), ["`]([\w.-]+)/g;
  const names = namesIn(sources, joined);
  expect(names).toEqual(expect.arrayContaining(["auth.json", "store", "owners"]));
  expect([...names, ...SETTINGS_FILES].filter((name) => !isPiName(name))).toEqual([]);
});

test("so is every name and key in upstream's manual and schema", async (context) => {
  const { path } = await upstream(context);
  const names = namesIn(textsIn(join(path, "docs"), /\.md$/), /(?:\.pi\/agent|<agent-dir>|[ `]\.pi)\/([\w.-]*\w)/g);
  const keys = Object.keys(JSON.parse(readFileSync(join(path, "schemas/settings.schema.json"), "utf8")).properties);
  expect([names, keys]).toEqual([expect.arrayContaining(["auth.json"]), expect.arrayContaining(["npmCommand"])]);
  expect([names.filter((name) => !isPiName(name)), keys.filter((key) => !isPiKey(key))]).toEqual([[], []]);
});

test.for([
  "auth.json",
  "Auth.JSON",
  "auth.json.",
  "auth.json.lock",
  "AUTH~1.JSO",
  "ſkills",
  "..",
  "a/b",
  "settings.json.writers",
  "extensions/a.ts",
  "extensions/a/package.json",
  "extensions/a.json.js",
])("%s is no package's name", (name) => expect(isConfigName(name)).toBe(false));
