import { isInside } from "../../base/paths.ts";
import { ruleAt } from "../sandbox/file-rules.ts";
import type { ChildSetup, FactoryFacts } from "../setup.ts";
import { replace } from "./replace.ts";

/** The nearest caller that is not Node's own. The loader asks for the working folder too. */
function callerOf(asked: (...args: never[]) => unknown): string {
  const trace = { stack: "" };
  Error.captureStackTrace(trace, asked);
  return trace.stack.split("\n").find((line, at) => at > 0 && !/[( ]node:/.test(line)) ?? "";
}

/** Notices what a factory depends on beside its own code, since a record of its registrations could then go stale. */
export function watchFactory({ source, reach, dataDir }: ChildSetup) {
  const facts: FactoryFacts = { usedFiles: false, usedFolder: false, leftWork: false };
  // Its own code may lie inside a grant, but always below a hidden folder: only what is in the store is recorded.
  const granted = reach.rules.filter((rule) => rule.granted || rule.access === "none");
  const { baseDir } = source.sourceInfo;
  let watching = true;
  replace(
    process,
    "cwd",
    (original) =>
      function cwd() {
        if (watching && baseDir) facts.usedFolder ||= callerOf(cwd).includes(baseDir);
        return original.call(process);
      },
  );
  return {
    onFileUse(path: string): void {
      if (watching) facts.usedFiles ||= Boolean(ruleAt(granted, path)?.granted) || isInside(dataDir, path);
    },
    async finish(): Promise<FactoryFacts> {
      // What a factory began without waiting has by then either finished or become a timer or a request.
      await new Promise(setImmediate);
      watching = false;
      facts.leftWork = process.getActiveResourcesInfo().some((kind) => /Timeout|Req/.test(kind));
      return facts;
    },
  };
}
