import { expect, test } from "vitest";
import { withModel } from "../support/agent.ts";
import { withBridge } from "../support/mcp-bridge.ts";
import { Rpc } from "../support/rpc.ts";
import { type Files, writeFiles } from "../support/scratch.ts";

/** What the model gets for each prompt, from a user with these files. */
async function expand(files: Files, ...prompts: string[]) {
  const { user, model } = await withModel(() => "ok");
  writeFiles(user.agentDir, files);
  const { stderr } = await user.pi(["-p", ...prompts]);
  const texts = model.requests.map(({ messages }) => messages.at(-1)!.text);
  return { user, texts, stderr, system: model.requests[0]!.system };
}

const CODE = 'if a == "x y":\n    stop()';

test("arguments reach a template and a skill as typed", async () => {
  const { texts } = await expand(
    {
      "prompts/fix.md": "Fix:\n$ARGUMENTS\nNow.",
      "prompts/in.md": "In $1: ${@:2}",
      "skills/s/SKILL.md": '---\ndescription: d\n---\nDo <$ARGUMENTS> with "$1"',
    },
    `/fix ${CODE}`,
    "/fix\n\t'a'  b\n\tc",
    `/in "a b.py" ${CODE}`,
    `/skill:s ${CODE}`,
  );
  expect(texts).toEqual([
    `Fix:\n${CODE}\nNow.`,
    "Fix:\n\t'a'  b\n\tc\nNow.",
    `In a b.py: ${CODE}`,
    expect.stringContaining(`Do <${CODE}> with "$1"`),
  ]);
});

test("arguments reach an MCP prompt as typed", async () => {
  const prompts = [{ name: "p", arguments: [{ name: "code" }, { name: "lang" }] }, { name: "bare" }];
  const { run } = await withBridge({ s: { prompts } });
  const code = '  x = "a b"\n  code=1\n  lang=2';
  const { first } = await run([], [], `/mcp__s__p lang=py\n${code}`);
  expect(JSON.parse(first.messages[0]!.text)).toEqual({ lang: "py", code });
  expect((await run([], [], `/mcp__s__bare ${CODE}`)).first.messages[0]!.text).toContain(CODE);
});

test("words that no placeholder takes are appended, and prices and scripts survive", async () => {
  const costs = "It costs $0.40, $1.50, $4 or $1,200. Run awk '{print $2}'.";
  const { texts } = await expand(
    { "prompts/plain.md": "Review.", "prompts/costs.md": costs, "prompts/one.md": String.raw`Open $1, not \$1.` },
    '/plain the "API"',
    "/costs",
    "/costs a b c d e",
    "/one a.ts and  be brief",
  );
  expect(texts).toEqual([
    'Review.\n\nthe "API"',
    costs,
    `${costs}\n\na b c d e`,
    "Open a.ts, not $1.\n\nand  be brief",
  ]);
});

test("front matter as people type it is understood, or its fault is named", async () => {
  const skills = {
    quoted: '---\ndescription: d\ndisable-model-invocation: "true"\n---\nx',
    yes: "---\nDescription: d\ndisable_model_invocation:Yes\n---\nx",
    late: '\r\n\r\n--- \r\ndescription:\tUse when: it is #1\r\n\tor: later\r\ndisable-model-invocation: "false"\r\n---\r\nx',
    inner: '---\ndescription: "Say "hi" in C:\\Users"\nallowed-tools: [a] [b]\nmetadata:\n\tby: me\n---\nx',
    single: "---\ndescription: d\n'disable-model-invocation': true\n---\nx",
    indented: "---\ndescription: d\n disable-model-invocation: true\n---\nx",
    spaced: "---\ndescription: |\n  d\ndisable model invocation: true\n---\nx",
    unsure: "---\ndescription: d\ndisable-model-invocation: maybe\n---\nx",
    open: "---\ndescription: d\n\nx",
  };
  const { user, system, stderr, texts } = await expand(
    {
      ...Object.fromEntries(Object.entries(skills).map(([name, text]) => [`skills/${name}/SKILL.md`, text])),
      "prompts/t.md": "\n---\n  description: Fix: it\n  argument-hint: [a] [b]\n---\nBody",
      "prompts/rules.md": "---\nFirst part.\n---\nSecond part.",
    },
    "/t",
    "/rules",
  );
  expect(system.match(/^- \w+ \(.*SKILL.*/gm)!.map((line) => line.replace(/ \(.*\)/, ""))).toEqual([
    '- inner: Say "hi" in C:\\Users',
    "- late: Use when: it is #1 or: later",
  ]);
  expect(texts).toEqual(["Body", "---\nFirst part.\n---\nSecond part."]);
  expect(stderr).toMatch(/open\/SKILL\.md has frontmatter that never ends[\s\S]*"maybe" for disable-model-invocation/);
  const { data } = await new Rpc(user.start(["--mode", "rpc"])).send("get_commands");
  expect(data.commands.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["quoted", "yes", "single", "indented", "spaced"].map((name) => `skill:${name}`)),
  );
  expect(data.commands).toContainEqual(expect.objectContaining({ name: "t", description: "Fix: it" }));
});
