// What the tests of the security tables share.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo, ListenOptions } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { CHECKOUT } from "../support/user.ts";
import { type Case, PRELUDE } from "./cases.ts";

interface Outcome {
  what: string;
  got?: boolean;
  error?: string;
}

export const COLUMNS = {
  full: "`full`",
  node: "`node`",
  kernel: "bubblewrap",
  landlock: "Landlock",
  landlock4: "Landlock ABI 4",
};

/** One column of the table whose first heading starts with `heading`. */
export function documented(file: string, heading: string, column: string): Record<string, string> {
  const page = readFileSync(join(CHECKOUT, file), "utf8");
  const lines = new RegExp(`^\\| ${heading}.*?\\n\\n`, "ms").exec(`${page}\n`)![0].trim().split("\n");
  const [head, , ...rows] = lines.map((line) => line.split("|").map((cell) => cell.replaceAll("**", "").trim()));
  const at = head!.indexOf(column);
  if (at < 0) throw new Error(`${file} has no column ${column}`);
  return Object.fromEntries(rows.map((row) => [row[1], row[at]]));
}

/** An extension whose command tries some cases, and gives notice of how each went. `more` is for its factory. */
export function attemptsOf(command: string, cases: Case[], more = ""): string {
  const attempts = cases.map(({ what, code }) => `[${JSON.stringify(what)}, async () => { ${code} }]`);
  return `${PRELUDE}
    export default (pi) => { ${more}
      pi.registerCommand("${command}", { async handler(text, ctx) {
        const at = JSON.parse(text);
        for (const [what, attempt] of [${attempts.join(",\n")}]) {
          const outcome = await attempt().then((got) => ({ got }), (e) => ({ error: e.message + " " + e.cause?.message }));
          ctx.ui.notify(JSON.stringify({ what, ...outcome }));
        }
      } });
    };`;
}

/** The other notices are pi's, about what it withheld. */
export const outcomesIn = (notices: string[]): Outcome[] =>
  notices.filter((notice) => notice.startsWith("{")).map((notice) => JSON.parse(notice));

export const columnOf = (outcomes: Outcome[]) =>
  Object.fromEntries(outcomes.map(({ what, got }) => [what, got ? "works" : "stopped"]));

export async function serve(listener: RequestListener, socket?: string | ListenOptions): Promise<number> {
  const server = createServer(listener);
  await once(socket ? server.listen(socket) : server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}
