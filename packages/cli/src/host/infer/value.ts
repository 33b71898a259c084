// What an expression may be worth, as far as reading tells.
import type { Binding, Fields, Module } from "./module.ts";
import type { Node } from "./syntax.ts";

/** One call of a function, whose arguments are worked out when they are needed. */
export interface Frame {
  fn: Node;
  args: Node[];
  /** Where the arguments were written. */
  caller: Frame | undefined;
  /** Where the function was. */
  outer: Frame | undefined;
  depth: number;
  known: Map<Binding, Value[]>;
}

export interface FunctionValue {
  kind: "function";
  node: Node;
  frame?: Frame;
}

/** A class and its instances count as one object. */
export interface ObjectValue {
  kind: "object";
  node?: Node;
  fields: Fields;
  spreads: Node[];
  frame?: Frame;
}

/** Something that the package is given, by a dotted name: `fs.rm`, `pi.on`, `ctx.ui`, `event:input.text`. */
export interface NamedValue {
  kind: "named";
  name: string;
}

export type Value =
  | string
  | number
  | boolean
  | FunctionValue
  | ObjectValue
  | NamedValue
  | { kind: "list"; items: Node[]; frame?: Frame }
  | { kind: "module"; module: Module };

// Within a string, these stand for what differs from one machine or run to the next.

/** Any text. By itself, any value. */
export const UNKNOWN = "\uE000";
export const HOME = "\uE001";
export const PROJECT = "\uE002";
/** The package's own folder. */
export const PACKAGE = "\uE003";
/** Its temporary and data folders, which need no grant. */
export const PRIVATE = "\uE004";
/** Text that the model or the user gives to a tool or a command. */
export const INPUT = "\uE005";
export const AGENT_DIR = `${HOME}/.pi/agent`;

export const hasRoot = (text: string): boolean => /^[\uE001-\uE004/]/.test(text);
export const isFixed = (text: string): boolean => !/[\uE000-\uE005]/.test(text);
export const fixedStart = (text: string): string => text.replace(/[\uE000-\uE005].*/s, "");

const MAX_VALUES = 48;
const MAX_LENGTH = 500;

export const named = (name: string): NamedValue => ({ kind: "named", name });

export function ofKind<TKind extends Extract<Value, object>["kind"]>(kind: TKind, values: Value[]) {
  return values.filter((each) => typeof each === "object" && each.kind === kind) as Extract<Value, { kind: TKind }>[];
}

export const namesOf = (values: Value[]): string[] => ofKind("named", values).map(({ name }) => name);

function identityOf(value: Value): unknown {
  if (typeof value !== "object") return value;
  if (value.kind === "named") return `${UNKNOWN}${UNKNOWN}${value.name}`;
  if (value.kind === "module") return value.module;
  if (value.frame) return value;
  return value.kind === "function" ? value.node : value.kind === "list" ? value.items : value.fields;
}

/** Without repeats, and no more than can be combined in good time. */
export function distinct<T extends Value>(values: T[]): (T | string)[] {
  if (values.length < 2) return values;
  const all = [...new Map(values.map((value) => [identityOf(value), value])).values()];
  return all.length > MAX_VALUES ? [...all.slice(0, MAX_VALUES - 1), UNKNOWN] : all;
}

export function textsOf(values: Value[]): string[] {
  const textOf = (value: Value): string => {
    if (typeof value !== "object") return typeof value === "string" ? value : UNKNOWN;
    return value.kind === "named" && /^input\b/.test(value.name) ? INPUT : UNKNOWN;
  };
  return values.length > 0 ? distinct(values.map(textOf)) : [UNKNOWN];
}

/** Every way to take one text from each part. */
export function combine(parts: string[][], join: (left: string, right: string) => string): string[] {
  const short = (text: string): string =>
    (text.length > MAX_LENGTH ? text.slice(0, MAX_LENGTH) + UNKNOWN : text).replace(/\uE000{2,}/g, UNKNOWN);
  const [first = [""], ...rest] = parts;
  // Where there are too many, the pairs of the first few texts on both sides are kept.
  const pairs = (lefts: string[], rights: string[]): string[] =>
    lefts.flatMap((left) => rights.slice(0, lefts.length > 8 ? 8 : undefined).map((right) => short(join(left, right))));
  return rest.reduce((lefts, rights) => distinct(pairs(lefts, rights)), first);
}
