import fc from "fast-check";
import { expect, test } from "vitest";
import { loadJiti } from "../load-jiti.ts";
import { quickCompile } from "./quick-compile.ts";

const AsyncFunction = (async () => {}).constructor;
const inputOf = (source, async = true, ts = true) => ({
  source,
  filename: "/a b/c.ts",
  ts,
  async,
  interopDefault: true,
});

/** Runs compiled code, and gives what it logged, imported and exported. */
async function outcomeOf(code: string) {
  const seen: unknown[] = [];
  const library = {
    __esModule: true,
    default: "the default",
    a: "imported a",
    "not a name": 3,
    self() {
      return typeof this;
    },
  };
  function require(name: string) {
    seen.push(`import ${name}`);
    return name.endsWith(".json") ? { key: 1 } : library;
  }
  const exports = {};
  const names = ["exports", "require", "__dirname", "jitiImport", "jitiESMResolve", "log"];
  const log = (...values) => void seen.push(values);
  await AsyncFunction(...names, code)(exports, require, "/", async (name) => require(name), String, log);
  const exported = Object.entries(exports).map(([name, value]) => [name, typeof value === "function" || value]);
  return { seen, exported };
}

async function expectAsBabel(source: string, async = true, ts = true) {
  const input = inputOf(source, async, ts);
  const code = quickCompile(input);
  expect(code, source).toBeDefined();
  expect(code!.split("\n")).toHaveLength(source.split("\n").length + 1);
  const outcome = await outcomeOf(code!);
  expect(outcome, source).toEqual(await outcomeOf(loadJiti().transform(input).code.replace(/^#!/, "//")));
  return outcome;
}

test.each([
  'log(a); import "first"; import d, { a, "not a name" as b } from "m"; import * as all from "m"; log(d, b, all.a)',
  'import data from "./a.json"; import * as all from "./b.json"; log(data, all.key, all.default)',
  'import { A, type B } from "types"; import type C from "more"; import {} from "kept"; let x: A<B, C>; log(x)',
  'export { a as b, default, type T } from "m"; export * as all from "./a.json"; export type * from "t"; log()',
  'export * from "m"; export const a = "own"; export { type T } from "t"; log()',
  'import { a } from "m"; interface I {} type T = 1; declare const D: 1; export { a, I, T }; log()',
  "export let count = 0, { p, q: [r = 2] } = { p: 1, q: [] }; count++; [p] = [5]; log(count)",
  "log(Object.keys(exports).includes('hoisted'), exports.later); export function hoisted() {} export const later = 1",
  'export const z = 1, B = 2; export function m() {} export { a } from "m"; export default 1; export class C {} log()',
  "class A implements /* implements */ I {} log(class<T> extends A<T> implements // implements\n I {}.name, class implements I {}.name)",
  'import { a } from "m"; const { [a]: b = a, ...c } = { a, d: a }, [e = a] = []; for (c[a] in { a }) log(b, c, e)',
  "export default function () {}\n[1].map(log)",
  "export default async function* <T>(a: T) {}\nlog()",
  "export default class {}\n[1].map(log)",
  "export default abstract class A<T> { abstract a(): T }\nlog(A.name)",
  "export default (1, 2) as number\nlog()",
  "export default function f(a: 1): void; export default function f() {} log(f.name)",
  'const require = "own", __dirname = "own"; import { a } from "m"; log(require, __dirname, a)',
  'log((await import("m")).a, (await import("./a" + ".json")).default)',
  '#!/usr/bin/env node\n"use client"\nlog(import.meta.url, import.meta.dirname, import.meta.filename, import.meta.resolve("a"))',
  'import { a } from "m"; const _m = 1, _link = 2, _whole = 3; log(a, _m, _link, _whole)',
  `class A { constructor(public a = 1, private readonly b?: number) {} }
   class B extends A implements I, J<1> { c = this.d; declare e: 1; f!: 2; g?: 3; [k: string]: unknown
     constructor(protected d: number) { log(); super()
       log({ ...this }) } }
   new B(4)`,
  "class A { private static async *['a']?<T>(this: A, b?: T) {} static readonly #c = 1; static\n d = 1\n b = A.#c } log({ ...new A() })",
])("%s behaves as Babel's output does", async (source) => {
  expect((await expectAsBabel(source)).seen).not.toEqual([]);
});

test("JavaScript keeps an unused import, and a required module requires", async () => {
  expect((await expectAsBabel('import { a } from "m"; export default 1', false, false)).seen).toEqual(["import m"]);
});

/** Each says what `a` is in some place, which may hide the import. */
const PLACES: ((inner: string) => string)[] = [
  (inner) => `{ const a = "block"\n${inner} }`,
  (inner) => `{ { let a = "inner" } ${inner} }`,
  (inner) => `void function (a?: string) { ${inner} }("parameter")`,
  (inner) => `void function a() { ${inner} }()`,
  (inner) => `void function (b = a) { log(typeof b)\nif (b) { var a = "hoisted" }\n${inner} }()`,
  (inner) => `void (<T,>\n({ b: [a = "pattern"] }: T):\nvoid => { ${inner} })({ b: [] })`,
  (inner) => `void (({ a: b }) => { ${inner} })({})`,
  (inner) => `for (const a of ["loop"]) { ${inner} }`,
  (inner) => `try { throw "caught" } catch (a: unknown) { ${inner} }`,
  (inner) => `switch (log(typeof a)) { default: let a = 1\n{ ${inner} } }`,
  (inner) => `void class a { static { ${inner} } }`,
  (inner) => `log(Object.keys({ [a](a) {}, a() {} }))\n${inner}`,
  (inner) => `{ function a() {}\n${inner} }`,
  (inner) => `{ type a = 1\n${inner} }`,
];
const STATEMENTS = [
  "log(typeof a === 'string' && a)",
  "log(Object.keys({ a }), { a: 1 }.a, `${typeof a!}`)",
  "self() && log(self(), (self as F)(), self!<T>(), self?.(), self``)",
  "var c = log as\nF\n{ c(1) }",
  "log(1)\ninterface I {}\n[2].map(log)",
  "log(3)\ntype T = 1\n;(log satisfies F)(4)",
  "log((function () { return <\nT\n>(b: T) => b })()(5))",
  "do log(6)\nwhile (false)\nself()",
  "{ a: for (let b = 0; ; ) break a }",
];

test("any nesting of scopes and statements behaves as Babel's output does", () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom(...PLACES), { maxLength: 3 }),
      fc.subarray(STATEMENTS),
      fc.constantFrom("\n", "\r\n"),
      async (places, statements, lineEnd) => {
        const body = places.reduce((inner, place) => place(inner), [STATEMENTS[0], ...statements].join("\n"));
        await expectAsBabel(`import { a, self } from "m"\n${body}\nlog(a)`.replaceAll("\n", lineEnd));
      },
    ),
  ));

test.each([
  "enum A { B }",
  "namespace A { export const b = 1 }",
  "@sealed class A {}",
  'import a = require("a")',
  "export = 1",
  "const a = <T>b",
  "const a = 1 + 2 as number * 3",
  "const a = 1 + 2 as unknown as number * 3",
  "const a = -2 as number ** 2",
  "const a = (b)\n: T => b",
  "const a = b<!--c",
  "class A extends B { constructor(private a) { if (a) { super(); return } super() } }",
  'export default T; import type { T } from "m"',
  'import { a } from "m"; { const \\u005fm = 1; log(a) }',
  ...["[a] = b", "[...a] = b", "({ a } = b)", "({ c: a! } = b)", "for (a of b);"].map(
    (use) => `import { a } from "m"; ${use}`,
  ),
  "{ using a = b }",
  "log(import.meta.env.A)",
  "log(import.meta)",
  'import { a } from "m"; a = 1',
  "const exports = {}",
  "type A = 1; export default A",
  "const a = ;",
  `const a = ${"[".repeat(20_000)}`,
])("Babel is left with case %#", (source) => expect(quickCompile(inputOf(source))).toBeUndefined());
