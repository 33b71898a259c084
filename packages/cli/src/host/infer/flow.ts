// Follows values through variables, fields, calls and imports, backwards from the expression that is asked about.
// It takes no account of order or of conditions: an expression is worth all that it could ever be.
import { Budget } from "./budget.ts";
import { givenModule, givenResult, givenValue, ownPath, usualValue, withUsual } from "./given-values.ts";
import { type Binding, bindingOf, type Module, type Origin, ownerOfThis } from "./module.ts";
import type { Modules } from "./modules.ts";
import {
  callsBuiltInMethod,
  fixedParts,
  isCall,
  isClass,
  isFunction,
  isMember,
  type Node,
  nameOf,
  unwrap,
} from "./syntax.ts";
import {
  AGENT_DIR,
  combine,
  distinct,
  type Frame,
  type FunctionValue,
  frameFor,
  isFixed,
  named,
  namesOf,
  objectOf,
  ofKind,
  PACKAGE,
  textsOf,
  UNKNOWN,
  union,
  type Value,
} from "./value.ts";

const STEPS_PER_TEXT = 4;
const MAX_CALL_DEPTH = 6;

/** A call in the source, or what pi passes to a function that it is handed. */
export type Caller = Node | Value[];

const KEEPS_VALUE =
  /^(bind|trim|trimEnd|toString|toLowerCase|replace|replaceAll|filter|slice|sort|reverse|catch|finally)$/;
const TAKES_ELEMENT = /^(find|findLast|at|pop|shift|get)$/;
const VISITS_ELEMENTS = /^(map|flatMap|forEach|filter|find|some|every)$/;

export class Flow {
  /** Who calls each function. `linkCalls` fills it. */
  callers = new Map<Node, Caller[]>();
  readonly budget = new Budget();
  readonly #modules: Modules;
  #known = new Map<Binding | Node, Value[]>();

  constructor(modules: Modules) {
    this.#modules = modules;
  }

  /** Drops what was worked out with fewer callers. */
  setCallers(callers: Map<Node, Caller[]>): void {
    this.callers = callers;
    this.#known = new Map();
  }

  values(node: Node | undefined, frame?: Frame): Value[] {
    if (!node?.scope) return [];
    if (!this.budget.allows(1)) return [UNKNOWN];
    this.budget.nesting++;
    const values = this.#evaluate(unwrap(node), frame);
    this.budget.nesting--;
    return values;
  }

  texts(node: Node | undefined, frame?: Frame): string[] {
    return textsOf(this.values(node, frame));
  }

  /** `*` is any field or element. */
  field(owners: Value[], key: string): Value[] {
    if (!this.budget.allows(owners.length)) return [UNKNOWN];
    const values = union(owners, (owner) => this.#fieldOf(owner, key));
    return values.includes(UNKNOWN) ? withUsual(values, key) : values;
  }

  returned({ node, frame: outer }: FunctionValue, args?: Node[], caller?: Frame): Value[] {
    const frame = args?.length ? frameFor(node, args, caller, outer) : outer;
    if (frame && frame.depth > MAX_CALL_DEPTH) return [UNKNOWN];
    const work = (): Value[] => {
      const values = this.#all(node.scope.module.returns.get(node) ?? [], frame);
      // A package's own way to find the agent folder. Its other answers are for setups that pi does not report.
      const findsAgentDir = node.params.length === 0 || /AgentDir\d*$/.test(node.id?.name ?? "");
      return findsAgentDir && values.includes(AGENT_DIR) ? [AGENT_DIR] : values;
    };
    return frame ? work() : this.#once(this.#known, node, work);
  }

  /** One frame for each call of the function around `node`, so that a wrapper's arguments are not mixed up. */
  framesAround({ scope: { fn } }: Node): (Frame | undefined)[] {
    const callers = (fn && this.callers.get(fn)) ?? [];
    if (!fn || callers.length === 0) return [undefined];
    this.budget.charge(callers.length);
    return callers.map((call) => (Array.isArray(call) ? undefined : frameFor(fn, call.arguments)));
  }

  imported(at: Node, specifier: string): Value {
    const module = specifier.startsWith(PACKAGE)
      ? this.#modules.open(`.${specifier.slice(1)}`)
      : isFixed(specifier) && this.#modules.imported(at.scope.module, specifier);
    if (module) return { kind: "module", module };
    return isFixed(specifier) && !specifier.startsWith(".") ? givenModule(specifier) : UNKNOWN;
  }

  #concatenated(parts: string[][]): string[] {
    const texts = combine(parts, (left, right) => left + right);
    this.budget.charge(texts.length * parts.length * STEPS_PER_TEXT);
    return texts;
  }

  #all(nodes: Node[], frame: Frame | undefined): Value[] {
    return union(this.budget.affordable(nodes), (node) => this.values(node, frame));
  }

  #once<TKey>(known: Map<TKey, Value[]>, key: TKey, work: () => Value[]): Value[] {
    let values = known.get(key);
    if (values) return values;
    // What a value that depends on itself finds.
    known.set(key, [UNKNOWN]);
    values = work();
    known.set(key, values);
    return values;
  }

  #evaluate(node: Node, frame: Frame | undefined): Value[] {
    switch (node.type) {
      case "StringLiteral":
      case "NumericLiteral":
      case "BooleanLiteral":
        return [node.value as string];
      case "NullLiteral":
        return [];
      case "Identifier":
        return this.#identifier(node, frame);
      case "TemplateLiteral": {
        const holes = node.expressions.slice(0, 20).map((each) => this.texts(each, frame));
        const parts = fixedParts(node)
          .slice(0, 21)
          .flatMap((text, index) => [[text], holes[index] ?? [""]]);
        return this.#concatenated(parts);
      }
      case "BinaryExpression":
      case "AssignmentExpression":
        if (/^(\?\?|\|\||&&)?=$/.test(node.operator)) return this.values(node.right, frame);
        if (!node.operator.startsWith("+")) return [UNKNOWN];
        return this.#concatenated([this.texts(node.left, frame), this.texts(node.right, frame)]);
      case "LogicalExpression":
        return this.#all(node.operator === "&&" ? [node.right] : [node.left, node.right], frame);
      case "ConditionalExpression":
        return this.#all([node.consequent, node.alternate], frame);
      case "AwaitExpression":
        return this.values(node.argument, frame);
      case "SpreadElement":
        return this.field(this.values(node.argument, frame), "*");
      case "UnaryExpression":
        // Minifiers write `!0` and `!1`.
        if (node.operator === "!" && node.argument.type === "NumericLiteral") return [!node.argument.value];
        return node.operator === "void" ? [] : [UNKNOWN];
      case "ArrayExpression":
        return [{ kind: "list", items: node.elements, frame }];
      case "ThisExpression": {
        const owner = ownerOfThis(node);
        return owner ? [objectOf(owner)] : [UNKNOWN];
      }
      case "Super":
        return this.values(ownerOfThis(node)?.superClass);
      case "Import":
        return [named("require")];
    }
    if (isFunction(node)) return [{ kind: "function", node, frame }];
    if (isClass(node) || node.type === "ObjectExpression") return [{ ...objectOf(node), frame }];
    if (!isCall(node) && !isMember(node)) return [UNKNOWN];
    const work = (): Value[] => (isCall(node) ? this.#call(node, frame) : this.#member(node, frame));
    return frame ? work() : this.#once(this.#known, node, work);
  }

  #identifier(node: Node, given: Frame | undefined): Value[] {
    const binding = bindingOf(node);
    if (!binding) return node.name === "undefined" ? [] : [ownPath(node, node.name) ?? givenValue(node.name)];
    let frame = given;
    while (frame && frame.fn !== binding.scope.fn) frame = frame.outer;
    return this.#once(frame?.known ?? this.#known, binding, () => {
      const { name, type, origins, fields, pushed } = binding;
      const typed = type && usualValue(type);
      if (typed) return [typed];
      this.budget.charge(origins.length);
      // An empty text is only what a variable holds until it is set.
      const isPlaceholder = (origin: Origin): boolean => "node" in origin && origin.node.value === "";
      const sources =
        origins.length > 1 && origins.some(isPlaceholder) ? origins.filter((each) => !isPlaceholder(each)) : origins;
      const values = [
        ...union(this.budget.affordable(sources), (origin) => this.#origin(origin, binding.scope.fn, frame)),
      ];
      if (fields) values.push({ kind: "object", fields, spreads: [], frame });
      if (pushed) values.push({ kind: "list", items: pushed, frame });
      return values.length === 0 || values.includes(UNKNOWN) ? withUsual(values, name) : values;
    });
  }

  #origin(origin: Origin, fn?: Node, frame?: Frame): Value[] {
    let values: Value[];
    if ("node" in origin) values = this.values(origin.node, frame);
    else if ("specifier" in origin) values = [this.imported(origin.at, origin.specifier)];
    else values = this.#parameter(fn as Node, origin.parameter, origin.isRest, frame);
    return origin.keys.reduce((owners, key) => this.field(owners, key), values);
  }

  #parameter(fn: Node, index: number, isRest: boolean, frame: Frame | undefined): Value[] {
    const from = (args: Node[], caller?: Frame): Value[] => {
      this.budget.charge(args.length >> 3);
      if (isRest) return [{ kind: "list", items: args.slice(index), frame: caller }];
      return this.values(
        args.find((each, at) => at === index || each.type === "SpreadElement"),
        caller,
      );
    };
    if (frame) return from(frame.args, frame.caller);
    const callee = isCall(fn.parent) ? fn.parent?.callee : undefined;
    const method = callee && isMember(callee) && index === 0 ? (nameOf(callee) ?? "") : "";
    if (method === "then") return this.values(callee?.object);
    if (VISITS_ELEMENTS.test(method)) return this.field(this.values(callee?.object), "*");
    const callers = this.callers.get(fn);
    if (!callers) return [UNKNOWN];
    return union(this.budget.affordable(callers), (call) =>
      Array.isArray(call) ? call.slice(index, index + 1) : from(call.arguments),
    );
  }

  #member(node: Node, frame: Frame | undefined): Value[] {
    const name = nameOf(node);
    if (node.object.type === "MetaProperty") return [ownPath(node, name) ?? UNKNOWN];
    const owners = this.values(node.object, frame);
    if (name !== undefined) return this.field(owners.length > 0 ? owners : [UNKNOWN], name);
    const keyOf = (key: Value): string => (typeof key !== "object" && isFixed(String(key)) ? String(key) : "*");
    const keys = new Set(this.values(node.property, frame).map(keyOf));
    return distinct([...(keys.size > 0 ? keys : ["*"])].flatMap((key) => this.field(owners, key)));
  }

  #fieldOf(owner: Value, key: string): Value[] {
    if (typeof owner !== "object") return key === "href" || key === "pathname" ? [owner] : [UNKNOWN];
    switch (owner.kind) {
      case "named":
        return [givenValue(`${owner.name}.${key}`)];
      case "module":
        return this.#exported(owner.module, key, new Set());
      case "list":
        if (key === "*") return this.#all(owner.items, owner.frame);
        return /^\d+$/.test(key) ? this.values(owner.items[Number(key)], owner.frame) : [UNKNOWN];
      case "function":
        return key === "default" ? [owner] : [UNKNOWN];
      case "object": {
        const { fields, spreads, frame } = owner;
        const nodes = key === "*" ? [...fields.values()].flat() : (fields.get(key) ?? []);
        this.budget.charge(nodes.length);
        const getter = nodes.find(({ kind }) => kind === "get");
        if (getter) return this.returned({ kind: "function", node: getter, frame });
        if (nodes.length > 0 || spreads.length === 0) return this.#all(nodes, frame);
        this.budget.nesting++;
        const inherited = this.field(this.#all(spreads, frame), key);
        this.budget.nesting--;
        return inherited;
      }
    }
  }

  #exported(module: Module, key: string, seen: Set<Module>): Value[] {
    if (seen.has(module) || !this.budget.allows(1)) return [];
    seen.add(module);
    this.budget.nesting++;
    const own = module.exports.get(key)?.flatMap((origin) => this.#origin(origin));
    const wholes = own ? [] : module.exportsAll.flatMap((origin) => this.#origin(origin));
    const others = wholes.flatMap((whole) => {
      if (typeof whole === "object" && whole.kind === "module") return this.#exported(whole.module, key, seen);
      return [...this.field([whole], key), ...(key === "default" ? [whole] : [])];
    });
    this.budget.nesting--;
    // CommonJS has its exports for a default.
    return own ?? (key === "default" && others.length === 0 ? [{ kind: "module", module }] : others);
  }

  /** The names under which a call may reach something given, as `fs.rm` or `pi.on`. */
  calleeNames(call: Node): string[] {
    return callsBuiltInMethod(call) ? [] : namesOf(this.values(call.callee));
  }

  /** What is called. A CommonJS module that is a function counts as that function. */
  callees(call: Node, frame?: Frame): Value[] {
    const values = this.values(call.callee, frame);
    const modules = ofKind("module", values);
    return modules.length > 0 ? [...values, ...this.field(modules, "default")] : values;
  }

  #call(call: Node, frame: Frame | undefined): Value[] {
    const [callee, args] = [unwrap(call.callee), call.arguments];
    const name = nameOf(callee) ?? "";
    // A bundler's helper, which gives a CommonJS module the shape of another.
    if (callee.type === "Identifier" && isCall(args[0]) && /^_*require\d*$/.test(nameOf(args[0]?.callee as Node) ?? ""))
      return this.values(args[0], frame);
    const callees = callsBuiltInMethod(call) ? [] : this.callees(call, frame);
    if (isMember(callee) && ofKind("function", callees).length === 0) {
      const owners = (): Value[] => this.values(callee.object, frame);
      if (KEEPS_VALUE.test(name)) return owners();
      if (TAKES_ELEMENT.test(name)) return this.field(owners(), "*");
      if (name === "then" || name === "call") {
        const functions = ofKind("function", name === "call" ? owners() : this.values(args[0], frame));
        if (functions.length > 0) return distinct(functions.flatMap((fn) => this.returned(fn, args.slice(1), frame)));
      }
    }
    const results = union(callees, (value): Value[] => {
      if (typeof value !== "object") return [UNKNOWN];
      if (value.kind === "function") return this.returned(value, args, frame);
      if (value.kind === "object") return call.type === "NewExpression" ? [value] : [];
      if (value.kind !== "named") return [];
      if (value.name === "require") return this.texts(args[0], frame).map((each) => this.imported(call, each));
      const given = givenResult(value.name, this.#arguments(args, frame));
      this.budget.charge(Math.max(0, given.length - 1) * args.length * STEPS_PER_TEXT * 8);
      return given;
    });
    return callees.length > 0 ? results : [UNKNOWN];
  }

  /** Spreads the one list that `...rest` is known to be. */
  #arguments(args: Node[], frame: Frame | undefined): (() => Value[])[] {
    return args.slice(0, 20).flatMap((node) => {
      if (node.type !== "SpreadElement") return () => this.values(node, frame);
      const [list, other] = ofKind("list", this.values(node.argument, frame));
      if (!list || other) return () => [UNKNOWN];
      return list.items.slice(0, 20).map((item) => () => this.values(item, list.frame));
    });
  }
}
