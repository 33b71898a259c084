// What an expression may be worth, as far as reading tells.
import { addTo, type Binding, type Fields, type Module } from "./module.ts";
import { isFunction, type Node, nameOf } from "./syntax.ts";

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
/** What a variable of the environment holds. */
export const VARIABLE = "\uE006";
export const AGENT_DIR = `${HOME}/.pi/agent`;

export const hasRoot = (text: string): boolean => /^[\uE001-\uE004/]/.test(text);
export const isFixed = (text: string): boolean => !/[\uE000-\uE006]/.test(text);
export const fixedStart = (text: string): string => text.replace(/[\uE000-\uE006].*/s, "");

const MAX_VALUES = 48;
const MAX_LENGTH = 500;

const allNamed = new Map<string, NamedValue>();

/** One name is one object. */
export function named(name: string): NamedValue {
  if (!allNamed.has(name)) allNamed.set(name, { kind: "named", name });
  return allNamed.get(name) as NamedValue;
}

export function frameFor(fn: Node, args: Node[], caller?: Frame, outer?: Frame): Frame {
  return { fn, args, caller, outer, depth: (caller?.depth ?? 0) + 1, known: new Map() };
}

const objects = new WeakMap<Node, ObjectValue>();

/** Of an object literal or a class. */
export function objectOf(node: Node): ObjectValue {
  let object = objects.get(node);
  if (object) return object;
  const fields: Fields = new Map(node.scope.module.instanceFields.get(node));
  object = { kind: "object", node, fields, spreads: node.superClass ? [node.superClass] : [] };
  for (const member of node.properties ?? (node.body.body as unknown as Node[])) {
    const value = isFunction(member) ? member : (member.value as Node | undefined);
    if (member.type === "SpreadElement") object.spreads.push(member.argument);
    else if (value && member.scope) addTo(fields, nameOf(member) ?? "*", value);
  }
  objects.set(node, object);
  return object;
}

export function ofKind<TKind extends Extract<Value, object>["kind"]>(kind: TKind, values: Value[]) {
  return values.filter((each) => typeof each === "object" && each.kind === kind) as Extract<Value, { kind: TKind }>[];
}

export const namesOf = (values: Value[]): string[] => ofKind("named", values).map(({ name }) => name);

function identityOf(value: Value): unknown {
  if (typeof value !== "object" || value.kind === "named") return value;
  if (value.kind === "module") return value.module;
  if (value.frame) return value;
  return value.kind === "function" ? value.node : value.kind === "list" ? value.items : value.fields;
}

/** `flatMap` without repeats, which stops at more values than can be combined in good time. */
export function union<TItem, T extends Value>(items: readonly TItem[], valuesOf: (item: TItem) => T[]): (T | string)[] {
  if (items.length === 1) return valuesOf(items[0] as TItem);
  const [all, identities]: [(T | string)[], unknown[]] = [[], []];
  for (const item of items) {
    for (const value of valuesOf(item)) {
      const identity = identityOf(value);
      if (identities.includes(identity)) continue;
      if (all.length === MAX_VALUES) return all.includes(UNKNOWN) ? all : [...all, UNKNOWN];
      identities.push(identity);
      all.push(value);
    }
  }
  return all;
}

export const distinct = <T extends Value>(values: T[]): (T | string)[] => union(values, (value) => [value]);

export function textsOf(values: Value[]): string[] {
  const textOf = (value: Value): string => {
    if (typeof value !== "object") return typeof value === "string" ? value : UNKNOWN;
    if (value.kind !== "named") return UNKNOWN;
    return /^input\b/.test(value.name) ? INPUT : value.name.startsWith("process.env.") ? VARIABLE : UNKNOWN;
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
