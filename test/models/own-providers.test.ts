// Entries of models.json whose id is also that of a built-in provider, and settings that name one with no models.
import { expect, test } from "vitest";
import { standsAlone } from "../../packages/core/src/models/own-provider.ts";
import { startModelServer } from "../peers/model-server.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const api = "openai-completions";
const models = [{ id: "mine", reasoning: true }];

test("a server that the user describes is asked the same under a built-in id as under any other", async () => {
  const [own, other] = [await startModelServer(() => "done"), await startModelServer(() => "done")];
  const user = new User();
  const env = {
    MY_KEY: "own-key",
    AZURE_OPENAI_BASE_URL: other.baseUrl(api),
    AZURE_OPENAI_DEPLOYMENT_NAME_MAP: "mine=prod",
  };
  for (const id of ["plain", "zai", "azure", "cloudflare-ai-gateway", "opencode"]) {
    const providers = { [id]: { baseUrl: own.baseUrl(api), api, apiKey: "$MY_KEY", models } };
    writeFiles(user.agentDir, { "models.json": { providers }, "settings.json": { enabledModels: [`${id}/*`] } });
    expect(await user.pi(["-p", "go"], { env })).toEqual({ code: 0, stdout: "done\n", stderr: "" });
  }
  const sent = own.requests.map(({ path, headers, body }) => ({ path, headers, body }));
  expect(sent).toEqual(Array(5).fill(sent[0]));
  expect(other.requests).toEqual([]);
  expect((await user.pi(["--list-models"], { env })).stdout.trim().split("\n")).toHaveLength(2);
});

test("at the service's own address, the entry's models come before the catalogue's", async () => {
  const user = new User();
  const cerebras = { baseUrl: "https://api.cerebras.ai/v1/", api, apiKey: "k", models };
  writeFiles(user.agentDir, {
    "models.json": { providers: { cerebras } },
    "settings.json": { enabledModels: ["cerebras/*"] },
  });
  const stdin = '{"type":"get_state"}\n{"type":"get_available_models"}\n';
  const { stdout } = await user.pi(["--mode", "rpc", "--offline"], { stdin });
  expect(stdout).toContain('"model":{"id":"mine"');
  expect(stdout).toContain('"id":"gpt-oss-120b"');
});

test.for([
  ["anthropic", "http://127.0.0.1:1/v1", false],
  ["azure", "https://mine.services.ai.azure.com/", false],
  ["azure", "https://mine.openai.azure.com/openai/deployments/prod", true],
  ["zai", "https://api.z.ai/api/paas/v4", true],
] as const)("%s at %s stands alone: %s", ([id, baseUrl, expected]) => {
  expect(standsAlone(id, { baseUrl, api, apiKey: "k", models })).toBe(expected);
});

test("a stored Azure key goes to the address in models.json, and not to the shell's", async () => {
  const [own, other] = [await startModelServer(() => "done"), await startModelServer(() => "done")];
  const user = new User();
  writeFiles(user.agentDir, {
    "models.json": { providers: { azure: { baseUrl: `${own.url}/openai/v1` } } },
    "auth.json": { azure: { type: "api_key", key: "dummy-azure-key" } },
  });
  await user.pi(["-p", "go"], { env: { AZURE_OPENAI_BASE_URL: `${other.url}/openai/v1` } });
  expect([own.requests.length, other.requests.length]).toEqual([1, 0]);
});

test("a variable that is set for other work is not sent to a server of the user's own", async () => {
  const server = await startModelServer(() => "done");
  const user = new User();
  const entry = { baseUrl: server.baseUrl(api), api, models };
  writeFiles(user.agentDir, { "models.json": { providers: { huggingface: entry, "cloudflare-ai-gateway": entry } } });
  const env = { HF_TOKEN: "hub-token", CLOUDFLARE_API_KEY: "gateway-key" };
  const refused = await user.pi(["-p", "--model", "huggingface/mine", "go"], { env });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('"apiKey"') });
  // A gateway passes `authorization` on to the model's maker.
  await user.pi(["-p", "--model", "cloudflare-ai-gateway/mine", "go"], { env });
  expect(server.requests.map(({ headers }) => [headers.authorization, headers["cf-aig-authorization"]])).toEqual([
    [undefined, "Bearer gateway-key"],
  ]);
});

test("saving a key says what else the provider needs", async () => {
  const user = new User();
  const login = async (id: string, env = {}) => (await user.pi(["auth", "login", id], { stdin: "key", env })).stderr;
  expect(await login("azure")).toContain("Set AZURE_OPENAI_BASE_URL");
  expect(await login("azure", { AZURE_OPENAI_RESOURCE_NAME: "mine" })).toContain("--provider azure");
  expect(await login("cloudflare-ai-gateway")).toContain("needs CLOUDFLARE_ACCOUNT_ID and CLOUDFLARE_GATEWAY_ID");
});

test("a default provider that gives no model is refused with the reason", async () => {
  const user = new User();
  const signIn = { type: "oauth", access: "a", refresh: "r", expires: 1 };
  writeFiles(user.agentDir, { "auth.json": { anthropic: signIn, azure: { type: "api_key", key: "k" } } });
  for (const [defaultProvider, reason] of Object.entries({
    anthropic: "its subscription sign-in cannot be used",
    azure: "Set AZURE_OPENAI_BASE_URL",
    zai: "Set ZAI_API_KEY",
    "github-copilot": "pi has no provider github-copilot",
    "azure-openai-responses": "Its id is now azure",
    unheard: "neither models.json nor an extension adds it",
  })) {
    writeFiles(user.agentDir, { "settings.json": { defaultProvider } });
    expect(await user.pi(["-p", "go"])).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
  }
});

test.for(["openai-completions", "openai-responses"] as const)("%s counts no reasoning as 0", async (format) => {
  const user = new User();
  (await startModelServer(["done"])).configure(user, format);
  const records = (await user.pi(["--mode", "json", "go"])).stdout.trim().split("\n");
  const end = records.map((line) => JSON.parse(line)).findLast(({ type }) => type === "message_end");
  expect(end.message.usage.reasoning).toBe(0);
});
