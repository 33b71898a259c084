import type { Waiting } from "../../../capabilities/allowance.ts";
import type { ProviderConfig } from "../../../models/provider-config.ts";
import type { ExecResult } from "../../../tools/exec.ts";
import { isView, markView } from "../../api-object.ts";
import type { Owner } from "../../owner.ts";
import type { ExtensionAPI } from "../../types/api.ts";
import { isRegistration, type Registration, type RegistrationTable } from "./registration-table.ts";

type Member = (...args: unknown[]) => unknown;

export type ServedExec = (
  ...args: Parameters<ExtensionAPI["exec"]>
) => Promise<ExecResult> | Waiting<Promise<ExecResult>>;

/** What one process's factories have done. */
export interface FactoryRun {
  running: boolean;
  registrations: Registration[];
  /** False once they have acted or asked, since a record would repeat neither. */
  onlyRegisters: boolean;
}

interface ChildApiParts {
  api: ExtensionAPI;
  /** In place of the API's own, which would run a program unconfined. */
  exec: ServedExec;
  owner: Owner;
  table: RegistrationTable;
  factory: FactoryRun;
}

/** A factory gets a flag's default, however late its process starts. */
function defaultOf({ registrations }: FactoryRun, flag: unknown): unknown {
  const bare = (name: unknown): string => String(name).replace(/^--/, "");
  const made = registrations.findLast(({ method, args }) => method === "registerFlag" && bare(args[0]) === bare(flag));
  return Object(made?.args[1]).default;
}

/** The `pi` that the child calls: the checked one, with registrations going through the proxies. */
export function childApi({ api, exec, owner, table, factory }: ChildApiParts): object {
  function register(method: string, args: unknown[]): unknown {
    owner.assertActive();
    const { registration, undo } = table.register(method, args, factory.running);
    if (factory.running) factory.registrations.push(registration);
    if (!undo) return undefined;
    return () => {
      factory.onlyRegisters = false;
      undo();
    };
  }

  /** Asks about each variable and host that it names, until one is refused. The table cannot wait. */
  function registerProvider(args: unknown[], asked?: string): unknown {
    const lack = () => owner.sanitizer?.providerLack?.(owner, args[1] as ProviderConfig);
    const capability = lack()?.capability;
    if (!capability || capability === asked) return register("registerProvider", args);
    return owner.allowance.after(lack, () => registerProvider(args, capability));
  }

  function call(method: string, member: Member, args: unknown[]): unknown {
    if (method === "registerProvider") return registerProvider(args);
    if (isRegistration(method)) return register(method, args);
    if (method !== "getFlag") factory.onlyRegisters = false;
    if (method.startsWith("unregister")) table.forget(method, args[0]);
    const result = member(...args);
    return method === "getFlag" && factory.running ? defaultOf(factory, args[0]) : result;
  }

  function wrap(holder: object, prefix: string): object {
    const members = Object.entries(Object.getOwnPropertyDescriptors(holder)).map(([key, { value }]) => {
      const method = prefix + key;
      if (typeof value === "function") {
        return [key, { value: (...args: unknown[]) => call(method, method === "exec" ? exec : value, args) }];
      }
      const inner: unknown = Reflect.get(holder, key);
      const shown = isView(inner) ? wrap(inner, `${key}.`) : inner;
      return [key, { get: () => shown }];
    });
    return markView(Object.defineProperties({}, Object.fromEntries(members)));
  }
  return wrap(api, "");
}
