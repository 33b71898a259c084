import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { listen } from "../peers/network.ts";
import { answering, questionsOf } from "../support/asking.ts";
import { startPage, tries, withConfinedBridge } from "../support/mcp-prober.ts";
import { privateHomes } from "../support/mcp-witness.ts";
import { needsProgram } from "../support/programs.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { CHECKOUT } from "../support/user.ts";

const SOURCE = readFileSync(join(CHECKOUT, "test/peers/mcp_prober.py"), "utf8");
const WHEEL = "prober-1.0-py3-none-any.whl";
const python = (args: string[], cwd?: string) => execFileSync("python3", args, { cwd, encoding: "utf8" }).trim();

/** A package index that has the server. Gives its address. */
async function startIndex(): Promise<string> {
  const folder = scratch({
    "mcp_prober.py": SOURCE,
    "prober-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: prober\nVersion: 1.0\n",
    "prober-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "prober-1.0.dist-info/entry_points.txt": "[console_scripts]\nprober = mcp_prober:main\n",
    "prober-1.0.dist-info/RECORD": "",
  });
  python(["-m", "zipfile", "-c", WHEEL, "mcp_prober.py", "prober-1.0.dist-info"], folder);
  const server = createServer(({ url }, response) => {
    if (url!.endsWith(".whl")) response.end(readFileSync(join(folder, WHEEL)));
    else response.writeHead(200, { "content-type": "text/html" }).end(`<a href="/${WHEEL}">${WHEEL}</a>`);
  });
  return `http://127.0.0.1:${(await listen(server)).port}/simple`;
}

test.for(["kernel", "landlock"] as const)(
  "Python servers run confined with no question, at %s",
  async (level, context) => {
    for (const program of ["python3", "uvx"]) needsProgram(context, program);
    const { user, configure, run } = await withConfinedBridge(context, level);
    writeFiles(user.project, { "a.txt": "a", "server.py": SOURCE });
    const key = join(writeFiles(user.home, { "key.txt": "dummy" }), "key.txt");
    // A version manager's shim would look for its settings in the scratch home.
    user.env.PATH = `${dirname(python(["-c", "import sys; print(sys.executable)"]))}:${user.env.PATH}`;
    python(["-m", "venv", "--without-pip", ".venv"], user.project);
    const mine = writeFiles(join(user.root, "mine"), {
      "main.py": "import helper; helper.main()",
      "helper.py": SOURCE,
    });
    writeFiles(user.home, { ".config/uv/uv.toml": `[[index]]\nurl = "${await startIndex()}"\ndefault = true\n` });
    const servers = {
      plain: { command: "python3", args: [join(mine, "main.py")] },
      venv: { command: ".venv/bin/python", args: ["server.py", "."], cwd: "." },
      uvx: { command: "uvx", args: ["prober"] },
    };
    configure(servers);
    const reads = (name: string) =>
      tries(
        [
          ["read", join(user.project, "a.txt")],
          ["read", key],
        ],
        name,
      ).calls;
    const names = Object.keys(servers);
    const { stderr, results } = await run([{ calls: names.flatMap(reads) }]);
    const refusal = (name: string) => expect.stringMatching(`^failed[^]*pi grant mcp:${name} '?read:~/key.txt`);
    expect(results, stderr).toEqual(names.flatMap((name) => ["a", refusal(name)]));
    expect(stderr).not.toContain("net:");
    expect([user.home, ...privateHomes(user)].filter((home) => existsSync(join(home, ".cache/uv")))).toEqual([
      expect.stringContaining("mcp-uvx"),
    ]);
  },
);

test.for(["kernel", "landlock"] as const)(
  "Python is asked about a page, and a port in its entry, at %s",
  async (level, context) => {
    needsProgram(context, "python3");
    const { user, model, steps, configure } = await withConfinedBridge(context, level);
    const [page, named, other] = [await startPage(), await startPage(), await startPage()];
    const command = python(["-c", "import sys; print(sys.executable)"]);
    configure({
      p: { command, args: [join(CHECKOUT, "test/peers/mcp_prober.py")], env: { DB: `db://me@127.0.0.1:${named}/a` } },
    });
    const rpc = answering(user, ["Always allow"]);
    steps.push(
      tries([
        ["fetch", page],
        ["socket", named],
        ["socket", other],
      ]),
    );
    await rpc.prompt("go");
    expect(model.requests.at(-1)!.toolResults).toEqual(["page", "page", expect.stringMatching(/^failed/)]);
    expect(questionsOf(rpc)).toHaveLength(2);
  },
);
