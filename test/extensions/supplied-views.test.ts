import { expect, test } from "vitest";
import { User } from "../support/user.ts";

async function evaluate(head: string, body: string, files = {}): Promise<unknown> {
  const source = `${head}
    export default (pi) => pi.registerCommand("go", { handler() { console.log(JSON.stringify((() => { ${body} })())); } });`;
  const { code, stderr } = await new User({ "ext/index.ts": source, ...files }).pi(["-p", "-e", "ext/index.ts", "/go"]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stderr);
}

test("one component brings neither the others nor the SDK", async () => {
  const head = `import { ExtensionSelectorComponent } from "@earendil-works/pi-coding-agent";
    import { createRequire } from "node:module";`;
  const body = `const lines = new ExtensionSelectorComponent("Fruit", ["fig"], () => {}, () => {}).render(40);
    const files = Object.keys(createRequire(import.meta.url).cache);
    return [lines.join().includes("fig"), files.flatMap((file) => /supplied-([a-z.-]+)\\.cjs$/.exec(file)?.[1] ?? [])];`;
  expect(await evaluate(head, body)).toEqual([true, ["coding-agent.dialogs"]]);
});

test("a dependency that Node loads gets every name that an extension gets", async () => {
  const head = `import * as agent from "@earendil-works/pi-coding-agent";
    import { theirs } from "kit";`;
  const body = `const lines = theirs.highlightCode("let a", theirs.getLanguageFromPath("a.ts"));
    return [Object.keys(agent).filter((name) => name !== "default" && !(name in theirs)), lines.length, lines[0].includes("let")];`;
  const files = {
    "ext/node_modules/kit/package.json": {
      name: "kit",
      type: "module",
      main: "index.js",
      peerDependencies: { "@earendil-works/pi-coding-agent": "*" },
    },
    "ext/node_modules/kit/index.js": 'export * as theirs from "@earendil-works/pi-coding-agent";',
  };
  expect(await evaluate(head, body, files)).toEqual([[], 1, true]);
});
