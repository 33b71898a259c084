import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addExtension } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const says = (word: string) => `pi.registerCommand("say", { handler: () => console.log("${word}") });`;

async function said(user: User): Promise<string> {
  const { code, stderr } = await user.pi(["-p", "/say"]);
  expect(code, stderr).toBe(0);
  return stderr.trimEnd();
}

/** V8's code of a short file is not kept. */
const PADDING = `\n// ${"-".repeat(4000)}`;

/** The cached files that hold a text. */
const holding = ({ agentDir }: User, text: string) =>
  readdirSync(join(agentDir, "cache"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((file) => readFileSync(file).includes(text));

describe.for([
  ["in process", undefined],
  ["confined", ["commands"]],
])("%s", ([, capabilities]) => {
  test("an extension edited to the same length runs its new code", async () => {
    const user = new User();
    for (const word of ["apple", "lemon", "apple"]) {
      // At the top, the word is in V8's code whether or not the handler has run when that is saved.
      const source = `console.log("${word}");\nexport default (pi) => { ${says(word)} };${PADDING}`;
      writeFiles(addExtension(user, "a", "", capabilities), { "index.ts": source });
      expect([await said(user), await said(user)]).toEqual(Array(2).fill(`${word}\n${word}`));
    }
    // The compiler's output and V8's were both kept.
    expect(holding(user, "apple")).toHaveLength(2);
  });

  test("a damaged entry is made again", async () => {
    const user = new User();
    addExtension(user, "a", says("sound"), capabilities);
    await said(user);
    const [file] = holding(user, "export default async");
    const whole = readFileSync(file);
    const changed = Buffer.from(whole);
    changed.write("wrong", whole.lastIndexOf("sound"));
    for (const damaged of [changed, whole.subarray(0, -30), ""]) {
      writeFileSync(file, damaged);
      expect(await said(user)).toBe("sound");
      expect(readFileSync(file).equals(whole)).toBe(true);
    }
  });

  test("a shebang, a BOM and non-ASCII text change neither a value nor a stack trace, cold or warm", async () => {
    const user = new User();
    const source = `// größe 😀\nexport default (pi) => {\n${says("é😀")}\nconsole.log(new Error().stack.split("\\n")[1]);\n};${PADDING}`;
    for (const start of ["#!/usr/bin/env node\n", "\uFEFF\n"]) {
      const folder = writeFiles(addExtension(user, "a", "", capabilities), { "index.ts": start + source });
      const cold = await said(user);
      expect(cold).toContain(`${join(folder, "index.ts")}:5:`);
      expect(cold).toMatch(/\né😀$/);
      expect(await said(user)).toBe(cold);
    }
  });

  test("a reload runs an edit of the same length", async () => {
    const user = new User();
    const edit = `const fs = require("node:fs");
      const file = "${user.project}/a/index.ts";
      fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace("fir" + "st", "other"));`;
    writeFiles(join(user.project, "a"), {
      "package.json": { name: "a", pi: { extensions: ["./index.ts"], capabilities } },
      "index.ts": `console.log("first");\nexport default (pi) => { ${says("said")} };${PADDING}`,
    });
    addExtension(user, "editor", `pi.registerCommand("edit", { handler(_, ctx) { ${edit} return ctx.reload(); } });`);
    expect((await user.pi(["-e", "./a", "-p", "/say"])).stderr).toBe("first\nsaid\n");
    expect((await user.pi(["-e", "./a", "-p", "/edit"])).stderr).toBe("first\nother\n");
  });
});

test("only the user can read a cached source, even in folders that others can enter", async () => {
  const user = new User();
  addExtension(user, "a", `${says("s3cret")}${PADDING}`);
  for (const name of ["compiled", "code"]) chmodSync(writeFiles(join(user.agentDir, "cache", name), {}), 0o755);
  await said(user);
  expect(holding(user, "s3cret").map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
});
