import type { Report } from "../base/diagnostic.ts";
import { redactSecrets } from "./configuration.ts";
import type { Owner } from "./owner.ts";

export interface Registered<T> {
  name: string;
  value: T;
  owner: Owner;
}

const isBuiltin = ({ sourceInfo }: Owner): boolean => sourceInfo.source === "builtin";

/** Registrations of one kind, by name. The latest wins, and undoing it brings back the one before. */
export class NamedRegistrations<T> {
  readonly #stacks = new Map<string, Registered<T>[]>();
  readonly #kind: string;
  readonly #report: Report;

  constructor(kind: string, report: Report) {
    this.#kind = kind;
    this.#report = report;
  }

  /**
   * Taking another's name needs `steer`. Without it the other's stays and the load goes on, or else a package could
   * keep a guard from loading by using one of its names first. Returns whether it was added.
   */
  add(name: string, value: T, owner: Owner): boolean {
    const rival = this.get(name)?.owner;
    const use = `replacing the ${this.#kind} ${name} of ${rival?.name}`;
    const refusal = rival && rival !== owner && owner.refusal(["steer"], use);
    if (refusal) {
      this.#report({ level: "warning", message: refusal.message, hint: refusal.hint });
      return false;
    }
    // Replacing a built-in is a feature, not a clash, whichever of the two registers first.
    const yields = rival && isBuiltin(owner) && !isBuiltin(rival) && rival.has(["steer"]);
    if (rival && rival !== owner && !isBuiltin(rival) && !yields) {
      this.#report({
        level: "warning",
        message: `${rival.name} and ${owner.name} both register the ${this.#kind} "${name}"; ${owner.name}'s is used`,
        hint: "Remove or disable one of the two.",
      });
    }
    const registered = { name, value: redactSecrets(owner.configuration, value), owner };
    const stack = (): Registered<T>[] => this.#stacks.get(name) ?? [];
    const others = stack().filter((other) => other.owner !== owner);
    this.#stacks.set(name, others.toSpliced(yields ? -1 : others.length, 0, registered));
    owner.own(() => {
      this.#stacks.set(
        name,
        stack().filter((other) => other !== registered),
      );
    });
    return true;
  }

  remove(name: string, owner: Owner): void {
    const others = this.#stacks.get(name)?.filter((other) => other.owner !== owner);
    if (others) this.#stacks.set(name, others);
  }

  get(name: string): Registered<T> | undefined {
    return this.#stacks.get(name)?.at(-1);
  }

  /** The winners, in the order in which their names first appeared. */
  all(): Registered<T>[] {
    return [...this.#stacks.values()].flatMap((stack) => stack.at(-1) ?? []);
  }
}
