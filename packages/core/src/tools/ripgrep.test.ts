import { readFileSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { scratch } from "../../../../test/support/scratch.ts";
import { tryOrUndefined } from "../base/errors.ts";
import { decodeText } from "../base/text.ts";
import { withToolEnvironment } from "./environment.ts";
import { createGrepTool } from "./grep.ts";
import { compilePattern } from "./grep-pattern.ts";
import { narrowWithRipgrep } from "./ripgrep.ts";
import { pathsOf, walk } from "./walk.ts";

/** What is left of a walk of `root`. `meanwhile` runs between the walk and ripgrep. */
async function filter(root, pattern, { glob, meanwhile }: any = {}) {
  async function* batches() {
    const listings: any[] = [];
    for await (const batch of walk(root, { glob, onSkipped() {} })) listings.push(...batch);
    meanwhile?.();
    // The first files never reach ripgrep.
    yield [{ ...listings[0], prefix: "+/", files: Array(200).fill("") }, ...listings];
  }
  const kept: string[] = [];
  for await (const batch of narrowWithRipgrep(batches(), compilePattern(pattern.pattern ? pattern : { pattern })))
    kept.push(...batch.flatMap(pathsOf).filter((path) => !path.endsWith("/")));
  return kept;
}

const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

test("ripgrep rules out no file in which the JavaScript pattern matches", async () => {
  const line = fc.string({ unit: fc.constantFrom(..."abkK1_- \téÉ\u212a上😀"), maxLength: 5 });
  const encodings = [(text) => text, (text) => `\ufeff${text}\r\n`, utf16, (text) => Buffer.from(text, "latin1")];
  const texts = fc.sample(line, { seed: 1, numRuns: 200 }).map((text, at) => encodings[at % 4]!(`${text}\r\nb`));
  const root = scratch(Object.fromEntries(texts.map((text, at) => [`f${at}`, text])));
  const files = texts
    .map((_, at) => `f${at}`)
    .filter((name) => !decodeText(readFileSync(join(root, name))).includes("\0"));
  const piece = fc.constantFrom(
    ...String.raw`a b k é 上 😀 \ufffd \- . \w \W \d \s \S \b \B ^ $ [^a] [a-é] [[:alpha:]] \p{L} + * ? {2} | (a|.) \1 (?=a) (?<!b) \t`.split(
      " ",
    ),
  );
  const pattern = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(""));
  let narrowed = 0;
  await fc.assert(
    fc.asyncProperty(fc.record({ pattern, ignoreCase: fc.boolean() }), async (query) => {
      const regex = tryOrUndefined(() => compilePattern(query));
      fc.pre(regex !== undefined);
      const kept = await filter(root, query);
      const lines = (name) => decodeText(readFileSync(join(root, name))).split(/\r?\n/);
      expect(files.filter((name) => !kept.includes(name) && lines(name).some((each) => regex!.test(each)))).toEqual([]);
      if (kept.length < files.length) narrowed++;
    }),
    { numRuns: 150, seed: 1 },
  );
  expect(narrowed).toBeGreaterThan(75);
});

test("past the first files, grep finds the same, in order, whatever ripgrep's own settings say", async () => {
  const late = `${"x\n".repeat(50_000)}\0\nneedle`;
  const root = scratch({
    ...Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`+/${at}`, "hay"])),
    ...{ "-": "needle", "--files": "needle", ".ignore": "*", ".gitignore": "ignored", ignored: "needle" },
    ...{ "b/be": utf16("x\r\nneedle\r\n").swap16(), binary: "needle\0", behind: "no needle", rc: "--invert-match" },
    ...{ late, "b/late": late },
    latin: Buffer.from("caf\xe9", "latin1"),
  });
  vi.stubEnv("RIPGREP_CONFIG_PATH", join(root, "rc"));
  const grep = async (pattern) => ((await createGrepTool(root).execute("id", { pattern })).content[0] as any).text;
  expect(await grep("(?<!no )needle$")).toBe(
    "-:1: needle\n--files:1: needle\nlate:50002: needle\nb/be:2: needle\nb/late:50002: needle",
  );
  expect(await grep("café")).toMatch(/^No matches found.*latin \(not UTF-8/s);
  vi.unstubAllEnvs();
});

test("a file that ripgrep cannot read is not ruled out", async () => {
  const root = scratch({ "a/f.ts": "hay", "b/gone.ts": "hay", "b/g.md": "", "c/gone.ts": "hay" });
  const meanwhile = () => ["b/gone.ts", "c"].map((path) => rmSync(join(root, path), { recursive: true }));
  expect(await filter(root, "needle", { glob: "*.ts", meanwhile })).toEqual(["b/gone.ts", "c/gone.ts"]);
});

test.skipIf(process.platform === "win32")("a terabyte of zeros does not hold a search up", async () => {
  const root = scratch({ a: "needle", image: "" });
  truncateSync(join(root, "image"), 2 ** 40);
  expect(await filter(root, "needle")).toContain("a");
});

test("in a sandbox, ripgrep's answer counts neither beside a secret nor where a link may have been swapped in", async () => {
  const root = scratch({ "c/a": "hay", "d/e/a": "hay", "d/e/f/b": "hay", "home/npmrc": "token" });
  const hidesSomeOf = (folder) => join(root, "home").startsWith(folder);
  const environment: any = { check() {}, redactorOf() {}, isHidden: () => false, hidesSomeOf };
  await withToolEnvironment(environment, async () => {
    await new Promise((resolve) => setTimeout(resolve, 50));
    expect(await filter(root, "needle")).toEqual(["home/npmrc"]);
    function meanwhile() {
      rmSync(join(root, "d/e/a"));
      symlinkSync(join(root, "home/npmrc"), join(root, "d/e/a"));
    }
    expect(await filter(root, "needle", { meanwhile })).toEqual(["d/e/a", "d/e/f/b", "home/npmrc"]);

    // Nor does it follow the root, where that is a link, to a new place.
    const link = join(scratch(), "link");
    symlinkSync(scratch({ "home/npmrc": "needle" }), link);
    function moveLink() {
      rmSync(link);
      symlinkSync(root, link);
    }
    await new Promise((resolve) => setTimeout(resolve, 50));
    expect(await filter(link, "needle", { meanwhile: moveLink })).toEqual(["home/npmrc"]);
  });
});
