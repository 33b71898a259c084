import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { withModel } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";

const models = [{ id: "m" }];
const whole = { api: "openai-completions", baseUrl: "http://127.0.0.1:1/v1", apiKey: "k", models };

async function withProviders(more: object, top: object = {}) {
  const { user } = await withModel(() => "done");
  const { providers } = JSON.parse(readFileSync(join(user.agentDir, "models.json"), "utf8"));
  writeFiles(user.agentDir, { "models.json": { providers: { ...providers, ...more }, ...top } });
  return user;
}

test("a model under a provider with no address is named in the list, at a start and by doctor", async () => {
  const user = await withProviders({ home: { ...whole, baseUrl: undefined } });
  const named = "since it has no baseUrl: home/m";
  expect(await user.pi(["--list-models"])).toMatchObject({ code: 0, stderr: expect.stringContaining(named) });
  expect(await user.pi(["-p", "go"])).toMatchObject({ stdout: "done\n", stderr: expect.stringContaining(named) });
  const { stdout, stderr } = await user.pi(["doctor"]);
  expect(stdout + stderr).toContain(named);
});

test("so is every other entry that gives no model, and a start names only what cannot work", async () => {
  const providers = {
    spelt: { ...whole, baseUrl: undefined, baseURL: whole.baseUrl },
    formless: { ...whole, api: undefined },
    foreign: { ...whole, api: "pi-messages" },
    keyless: { ...whole, apiKey: undefined },
    unset: { ...whole, apiKey: "$NOT_SET" },
    empty: { ...whole, api: "google-generative-ai", models: undefined },
    odd: { ...whole, models: [...models, ...models, { id: "art", type: "image" }], modelOverrides: { n: {} } },
    OpenAI: { baseUrl: whole.baseUrl },
    anthropic: { base_url: whole.baseUrl },
  };
  const user = await withProviders(providers, { outside: whole });
  const mistakes = [
    'Write "baseUrl" in place of "baseURL"',
    "it has no api: formless/m",
    'The built-in one is "openai"',
    'Write "baseUrl" in place of "base_url"',
    'pi reads only "providers": outside',
  ];
  const others = [
    'the api "pi-messages": foreign/m',
    "it has no key: keyless/m",
    "is not set: unset/m",
    "it lists no models: the provider empty",
    "the same id: odd/m",
    '"image": odd/art',
    "the override of odd/n",
  ];
  const said = async (...args: string[]) => {
    const { stderr } = await user.pi(args);
    return [...mistakes, ...others].filter((words) => stderr.includes(words));
  };
  expect(await said("--list-models")).toEqual([...mistakes, ...others]);
  expect(await said("-p", "go", "--model", "scripted/scripted-1")).toEqual(mistakes);
  expect(await said("-p", "go")).toEqual([...mistakes, "it has no key: keyless/m"]);
});

test("a run that was meant for an endpoint whose key is missing goes to no other provider", async () => {
  const home = await startModelServer(["from home"]);
  const user = await withProviders({ home: { ...whole, baseUrl: home.baseUrl("openai-completions"), apiKey: "$KEY" } });
  await user.pi(["-p", "go", "--model", "home/m"], { env: { KEY: "k" } });
  const refused = { code: 1, stdout: "", stderr: expect.stringContaining("home is not available") };
  expect(await user.pi(["-p", "-c", "more"])).toMatchObject(refused);
  writeFiles(user.agentDir, { "settings.json": { defaultModel: "home/m" } });
  expect(await user.pi(["-p", "go"])).toMatchObject(refused);
});
