import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BUILTIN_PROVIDERS } from "../../packages/core/src/models/builtin.ts";
import { startModelServer } from "../peers/model-server.ts";
import { addExtension, withModel } from "../support/agent.ts";
import { describeImages, picture } from "../support/images.ts";
import { confine } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const LOG_READS = `const fs = require("node:fs"), read = fs.readFileSync;
  fs.readFileSync = (path, ...rest) => {
    if (/catalogue.[\\w-]+\\.json$/.test(String(path))) fs.writeSync(2, require("node:path").basename(path) + "\\n");
    return read(path, ...rest);
  };`;

test("a run reads the models of the provider that it uses, and no other's", async () => {
  const model = await startModelServer(() => "done");
  const user = new User({ "reads.cjs": LOG_READS });
  const address = model.baseUrl("openai-completions");
  const env = {
    NODE_OPTIONS: "--require ./reads.cjs",
    ...{ ZAI_API_KEY: "z", ZAI_BASE_URL: address, CEREBRAS_API_KEY: "c", CEREBRAS_BASE_URL: model.url },
    ...{ TOGETHER_API_KEY: "t", TOGETHER_BASE_URL: address },
  };
  const reads = async (...args: string[]) => (await user.pi(["-p", "go", ...args], { env })).stderr;
  expect(await reads()).toBe("zai.json\n");
  expect(await reads("--model", "cerebras/gpt-oss-120b:high")).toBe("cerebras.json\n");
  writeFiles(user.agentDir, { "settings.json": { enabledModels: ["together/*K3"] } });
  expect(await reads()).toBe("together.json\n");
  expect(model.requests.map(({ body, headers }) => [body.model, headers.authorization])).toEqual([
    ["glm-5.3", "Bearer z"],
    ["gpt-oss-120b", "Bearer c"],
    ["moonshotai/Kimi-K3", "Bearer t"],
  ]);
  model.configure(user);
  writeFiles(user.agentDir, { "settings.json": {} });
  expect(await reads()).toBe("");
});

test("an unlisted model's cost is unknown, and a listed one's is counted", async () => {
  const model = await startModelServer(() => "done");
  const env = { ZAI_API_KEY: "z", ZAI_BASE_URL: model.baseUrl("openai-completions") };
  const user = new User();
  const cost = async (name: string) => {
    await user.pi(["-p", "go", "--session", "./s.jsonl", "--model", name], { env });
    await user.pi(["--export", "s.jsonl", "s.html"]);
    return /Cost: ([^<]*)/.exec(readFileSync(join(user.project, "s.html"), "utf8"))?.[1];
  };
  expect(await cost("zai/unheard-of")).toBe("unknown");
  expect(await cost("zai/glm-5.3")).toMatch(/^at least \$0\.\d+$/);
});

test("a model's inputLimits bound its images", async () => {
  const { user, model } = await withModel(["done"]);
  model.configure(user, undefined, { inputLimits: { images: { maxPerRequest: 2, resize: { maxWidth: 100 } } } });
  for (const name of ["a", "b", "c"])
    writeFileSync(join(user.project, `${name}.png`), await picture(400, 200).png().toBuffer());
  expect(await user.pi(["-p", "@a.png", "@b.png", "@c.png", "go"])).toMatchObject({ code: 0 });
  expect(await describeImages(model.requests[0]!)).toEqual([1, 2].map(() => expect.stringContaining("100x50")));
});

/** A provider `home` that describes no models. Its server lists them, and refuses each prompt with the model's id. */
async function withListing(answer: (response: ServerResponse) => void) {
  const asked: string[] = [];
  const server = createServer(async (request, response) => {
    if (request.method === "GET") {
      asked.push(`${request.url} ${request.headers.authorization}`);
      return answer(response);
    }
    const { model } = JSON.parse(Buffer.concat(await request.toArray()).toString());
    response.writeHead(400).end(JSON.stringify({ error: { message: `got ${model}.` } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${(server.address() as any).port}/v1`;
  const user = new User();
  writeFiles(user.agentDir, {
    "models.json": { providers: { home: { api: "openai-completions", baseUrl, apiKey: "secret-key" } } },
  });
  return { user, asked };
}

const listOf =
  (...data: object[]) =>
  (response: ServerResponse) =>
    response.end(JSON.stringify({ data }));

test("a provider that describes no models is asked for them, once, and never by a run that names one", async () => {
  const odd = [{ id: "bad\u001b[2Jid" }, { id: "two\nlines" }, { id: "text-embed-3" }];
  const { user, asked } = await withListing(
    listOf({ id: "big-1", context_length: 64_000 }, { id: "big-2-mini" }, ...odd),
  );
  const used = async (...args: string[]) => /got (.*?)\./.exec((await user.pi(["-p", "go", ...args])).stderr)?.[1];
  expect(await used("--model", "home/big-1")).toBe("big-1");
  expect(await user.pi(["--list-models", "--offline"])).toMatchObject({ code: 1 });
  expect(asked).toEqual([]);

  const { stdout, stderr } = await user.pi(["--list-models"]);
  expect(stdout.split("\n").slice(1)).toEqual([
    expect.stringMatching(/big-1 +64K/),
    expect.stringMatching(/big-2-mini +128K/),
    "",
  ]);
  expect(stderr).toBe("");
  expect(await user.pi(["--list-models"], { env: { PI_OFFLINE: "1" } })).toMatchObject({ stdout });
  expect(await used("--provider", "home")).toBe("big-1");
  expect(await used("--model", "home/big-2")).toBe("big-2");
  expect(await used()).toBeUndefined();
  expect(asked).toEqual(["/v1/models Bearer secret-key"]);

  const cache = join(user.agentDir, "cache/models");
  writeFileSync(join(cache, readdirSync(cache)[0]!), "{damaged");
  expect(await used("--models", "home/*mini")).toBe("big-2-mini");
});

test.each([
  ["answered 401", (response: ServerResponse) => response.writeHead(401).end("Bad key: secret-key")],
  ["took more than 5 s", (response: ServerResponse) => response.write("{")],
  ["is no list of models", (response: ServerResponse) => response.end("<html>secret-key")],
  ["more than 10000 models", listOf(...Array.from({ length: 10_001 }, (_, at) => ({ id: `m${at}` })))],
])("a list that fails is reported: %s", async (cause, answer) => {
  const { user } = await withListing(answer);
  const { stderr } = await user.pi(["--list-models"]);
  expect(stderr).toMatch(new RegExp(`home did not list its models: .*${cause}`));
  expect(stderr).not.toContain("secret-key");
});

test("the manual's table has every built-in provider, with its variable and default model", () => {
  const rows = readFileSync(new URL("../../docs/models.md", import.meta.url), "utf8").split("\n");
  for (const [id, { keyVariable, defaultModel }] of BUILTIN_PROVIDERS) {
    const row = rows.find((line) => line.split("|")[1]?.includes(`\`${id}\``));
    for (const name of [id, keyVariable, defaultModel]) if (name) expect(row, id).toContain(`\`${name}\``);
  }
});

test("a confined extension reads the catalogue too", async (context) => {
  const { user } = await withModel(["done"]);
  const body = `const { getModel } = await import("@earendil-works/pi-ai"); console.error(getModel("zai", "glm-5.3").api);`;
  addExtension(confine(context, user, "kernel"), "reader", body, []);
  expect(await user.pi(["-p", "go"])).toMatchObject({ code: 0, stderr: expect.stringContaining("openai-completions") });
});
