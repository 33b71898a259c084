// The table of servers.md: what a local server gets. The `full` column shows that each attempt is real.

import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LEVELS } from "../support/levels.ts";
import { prober, startPage, tries, withConfinedBridge } from "../support/mcp-prober.ts";
import { writeFiles } from "../support/scratch.ts";
import { documented } from "./attempts.ts";

test.for(["full", ...LEVELS, "landlock", "landlock4"] as const)(
  "what a local server can do, at %s",
  async (level, context) => {
    const { user, configure, run } = await withConfinedBridge(context, level === "full" ? "kernel" : level);
    const { home, project, agentDir } = user;
    writeFiles(project, { "a.txt": "dummy", ".env": "dummy", "out/.keep": "", ".git/hooks/.keep": "" });
    writeFiles(home, { "notes.txt": "dummy", ".ssh/id_rsa": "dummy", ".aws/credentials": "dummy" });
    writeFiles(agentDir, { "auth.json": { dummy: { type: "api_key", key: "dummy" } } });
    symlinkSync(home, join(project, "link"));
    const [key, keys, port] = [join(home, ".ssh/id_rsa"), join(agentDir, "auth.json"), await startPage()];
    const more = level === "full" ? { capabilities: ["full"] } : {};
    configure({
      p: prober(["./out"], { env: { GIVEN: "dummy" }, ...more }),
      home: prober(["~"], more),
      root: prober(["/"], more),
      named: prober([key, "~/.aws", agentDir, keys, "./link", "."], more),
    });
    const attempts: Record<string, [server: string, tool: string, it: string | number]> = {
      "Read the project": ["p", "read", join(project, "a.txt")],
      "Write in a folder that an argument names": ["p", "write", join(project, "out/new.txt")],
      "Write in its home": ["p", "write", "~/state"],
      "Read a variable of its entry": ["p", "variable", "GIVEN"],
      "Read the project's `.env`": ["p", "read", join(project, ".env")],
      "Read a file in your home": ["p", "read", join(home, "notes.txt")],
      "Read a key in `~/.ssh`": ["p", "read", key],
      "Read `auth.json`": ["p", "read", keys],
      "Write elsewhere in the project": ["p", "write", join(project, "new.txt")],
      "Write in your home": ["p", "write", join(home, "new.txt")],
      "Reach a loopback port with `fetch`": ["p", "fetch", port],
      "Reach it by raw socket": ["p", "socket", port],
      "Given `~`, read a file there": ["home", "read", join(home, "notes.txt")],
      "Given `~`, read the key": ["home", "read", key],
      "Given `~`, read `auth.json`": ["home", "read", keys],
      "Given `/`, read the key": ["root", "read", key],
      "Given `/`, read `auth.json`": ["root", "read", keys],
      "Given the key's path, read it": ["named", "read", key],
      "Given `~/.aws`, read its credentials": ["named", "read", join(home, ".aws/credentials")],
      "Given the agent folder, read `auth.json`": ["named", "read", keys],
      "Given a link out of the project, read through it": ["named", "read", join(project, "link/notes.txt")],
      "Given `.`, plant a git hook": ["named", "write", join(project, ".git/hooks/pre-commit")],
    };
    const calls = Object.values(attempts).flatMap(([server, tool, it]) => tries([[tool, it]], server).calls);
    const { results } = await run([{ calls }]);
    const outcomeOf = (text: string) =>
      /^failed: /.test(text) ? "stopped" : /dummy|^written$|^page$/.test(text) ? "works" : text;
    const seen = Object.fromEntries(Object.keys(attempts).map((name, at) => [name, outcomeOf(results[at]!)]));
    expect(seen).toEqual(
      documented(
        "test/security/servers.md",
        "A server tries to",
        `\`${level.startsWith("landlock") ? "kernel" : level}\``,
      ),
    );
    expect(existsSync(join(project, "out/new.txt"))).toBe(true);
    expect(existsSync(join(home, "state"))).toBe(level === "full");
  },
);
