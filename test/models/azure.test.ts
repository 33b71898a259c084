import { expect, test } from "vitest";
import { type Script, startModelServer } from "../peers/model-server.ts";
import { call } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const KEY = "dummy-azure-key";
const TOKEN = "eyJdummy.eyJentra.token";
const DONE = { code: 0, stdout: "done\n", stderr: "" };

async function setUp(script: Script = [{ thinking: "plan", ...call("read", { path: "note.txt" }) }, "done"]) {
  const server = await startModelServer(script);
  return { server, user: new User({ "note.txt": "inside" }), baseUrl: `${server.url}/openai/v1` };
}

test("the variables alone choose Azure, and a call's follow-up goes to the mapped deployment", async () => {
  const { server, user, baseUrl } = await setUp();
  const env = {
    AZURE_OPENAI_API_KEY: KEY,
    AZURE_OPENAI_BASE_URL: `${baseUrl}/responses`,
    AZURE_OPENAI_DEPLOYMENT_NAME_MAP: "other=no,gpt-6.2-sol=prod",
  };
  expect(await user.pi(["-p", "go"], { env })).toEqual(DONE);
  expect(server.requests[1]).toMatchObject({
    path: "/openai/v1/responses?api-version=v1",
    headers: { "api-key": KEY },
    body: { model: "prod", store: false },
    toolResults: [expect.stringContaining("inside")],
  });
  expect(JSON.stringify(server.requests[1]!.body)).toContain('encrypted_content":"sig-');
});

test("a stored key takes the settings beside it, and else the shell's address", async () => {
  const { server, user, baseUrl } = await setUp(() => "done");
  const store = (env: object) =>
    writeFiles(user.agentDir, { "auth.json": { azure: { type: "api_key", key: KEY, env } } });
  store({ AZURE_OPENAI_BASE_URL: baseUrl, AZURE_OPENAI_API_VERSION: "2025-04-01-preview" });
  expect(await user.pi(["-p", "go"], { env: { AZURE_OPENAI_BASE_URL: `${server.url}/other` } })).toEqual(DONE);
  store({});
  expect(await user.pi(["-p", "go"], { env: { AZURE_OPENAI_ENDPOINT: baseUrl } })).toEqual(DONE);
  expect(server.requests.map(({ path, headers }) => [path, headers["api-key"]])).toEqual([
    ["/openai/responses?api-version=2025-04-01-preview", KEY],
    ["/openai/v1/responses?api-version=v1", KEY],
  ]);
});

test("a Foundry model in models.json uses Chat Completions, at the variable's address", async () => {
  const { server, user, baseUrl } = await setUp();
  const azure = { baseUrl: `${server.url}/other`, models: [{ id: "mine", api: "openai-completions" }] };
  writeFiles(user.agentDir, { "models.json": { providers: { azure } } });
  const env = {
    AZURE_OPENAI_API_KEY: KEY,
    AZURE_OPENAI_BASE_URL: baseUrl,
    AZURE_OPENAI_DEPLOYMENT_NAME_MAP: "mine=prod",
  };
  expect(await user.pi(["-p", "--model", "azure/mine", "go"], { env })).toEqual(DONE);
  expect(server.requests[1]).toMatchObject({
    path: "/openai/v1/chat/completions",
    headers: { authorization: `Bearer ${KEY}` },
    body: { model: "prod" },
    toolResults: [expect.stringContaining("inside")],
  });
});

test("an Entra token, from a command or its variable, is sent as a bearer token", async () => {
  const { server, user, baseUrl } = await setUp(() => "done");
  expect(
    await user.pi(["-p", "go"], { env: { AZURE_OPENAI_AD_TOKEN: TOKEN, AZURE_OPENAI_BASE_URL: baseUrl } }),
  ).toEqual(DONE);
  writeFiles(user.agentDir, { "models.json": { providers: { azure: { baseUrl, apiKey: `!echo ${TOKEN}` } } } });
  expect(await user.pi(["-p", "go"])).toEqual(DONE);
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${TOKEN}`, `Bearer ${TOKEN}`]);
});

test("an unknown deployment and a missing address are named", async () => {
  const error = { code: "DeploymentNotFound", message: "The API deployment for this resource does not exist." };
  const { user, baseUrl } = await setUp([{ status: 404, body: { error } }]);
  const env = { AZURE_OPENAI_API_KEY: KEY };
  const unknown = await user.pi(["-p", "go"], { env: { ...env, AZURE_OPENAI_BASE_URL: baseUrl } });
  expect(unknown.stderr).toMatch(/does not exist.*deployment "gpt-6.2-sol".*NAME_MAP=gpt-6.2-sol=NAME/);
  for (const args of [[], ["--provider", "azure"], ["--model", "azure/gpt-6.2-sol"]])
    expect(await user.pi(["-p", ...args, "go"], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Set AZURE_OPENAI_BASE_URL"),
    });
});
