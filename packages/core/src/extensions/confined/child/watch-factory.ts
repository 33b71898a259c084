import { isInside } from "../../../base/paths.ts";
import { ruleAt } from "../../../sandbox/file-rules.ts";
import type { ChildSetup, FactoryFacts } from "../setup.ts";
import { callersOf, isNodeFrame } from "./denied-access.ts";
import { type AnyFunction, replace } from "./replace.ts";

/** Notices what a factory depends on beside its own code, since a record of its registrations could then go stale. */
export function watchFactory({ source, permissions, dataDir }: ChildSetup) {
  const facts: FactoryFacts = { usedFiles: false, usedFolder: false, leftWork: false };
  // Its own code may lie inside a grant, but always below a hidden folder: only what is in the store is recorded.
  const granted = permissions.rules.filter((rule) => rule.granted || rule.access === "none");
  const { baseDir } = source.sourceInfo;
  let watching = true;
  /** The loader makes the same calls as an extension. */
  function isOwnCall(called: AnyFunction): boolean {
    if (!watching || !baseDir) return false;
    return (
      callersOf(called)
        .find((frame) => !isNodeFrame(frame))
        ?.includes(baseDir) ?? false
    );
  }
  replace(
    process,
    "cwd",
    (original) =>
      function cwd() {
        facts.usedFolder ||= isOwnCall(cwd);
        return original.call(process);
      },
  );
  // Node does not list one that has been unreferenced.
  const timers: NodeJS.Timeout[] = [];
  for (const key of ["setTimeout", "setInterval"]) {
    replace(
      globalThis,
      key,
      (original) =>
        function setTimer(...args) {
          const timer = original(...args) as NodeJS.Timeout;
          if (isOwnCall(setTimer)) timers.push(timer);
          return timer;
        },
    );
  }
  return {
    onFileUse(path: string, isServed = false): void {
      if (watching) facts.usedFiles ||= isServed || Boolean(ruleAt(granted, path)?.granted) || isInside(dataDir, path);
    },
    async finish(): Promise<FactoryFacts> {
      // What a factory began without waiting has by then either finished or become a timer or a request.
      await new Promise(setImmediate);
      watching = false;
      facts.leftWork =
        timers.some((timer) => !timer.hasRef()) ||
        process.getActiveResourcesInfo().some((kind) => /Timeout|Req/.test(kind));
      return facts;
    },
  };
}
