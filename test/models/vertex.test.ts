import { join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../peers/front.ts";
import { startGoogleTokens } from "../peers/google-tokens.ts";
import { type Script, startModelServer } from "../peers/model-server.ts";
import { addExtension, call } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const GCLOUD_FILE = ".config/gcloud/application_default_credentials.json";
const READ_NOTE = { thinking: "plan", ...call("read", { path: "note.txt" }) };
const DONE = { code: 0, stdout: "done\n", stderr: "" };
const GEMINI = ["-p", "--provider", "google-vertex", "go"];
const CLAUDE = ["-p", "--provider", "anthropic-vertex", "go"];

async function setUp(script: Script = [READ_NOTE, "done"], lifeSeconds?: number) {
  const [server, tokens] = await Promise.all([startModelServer(script), startGoogleTokens({ lifeSeconds })]);
  const user = new User({ "note.txt": "inside" });
  const metadata = await serve((_, response) => response.writeHead(404).end());
  Object.assign(user.env, {
    GOOGLE_VERTEX_BASE_URL: server.url,
    ANTHROPIC_VERTEX_BASE_URL: `${server.url}/v1`,
    GCE_METADATA_HOST: metadata.host,
    METADATA_SERVER_DETECTION: "assume-present",
  });
  const bearers = () => server.requests.map(({ headers }) => headers.authorization?.replace("Bearer ", ""));
  return { server, tokens, user, metadata, bearers };
}

test("Gemini with an API key needs no project", async () => {
  const { server, user } = await setUp();
  expect(await user.pi(GEMINI, { env: { GOOGLE_CLOUD_API_KEY: "dummy-cloud-key" } })).toEqual(DONE);
  expect(server.requests[1]).toMatchObject({
    path: expect.stringMatching(/^\/v1\/publishers\/google\/models\/gemini/),
    headers: { "x-goog-api-key": "dummy-cloud-key" },
    toolResults: [expect.stringContaining("inside")],
  });
});

test("gcloud's sign-in, a project and a location choose Gemini, and one token serves the run", async () => {
  const { server, tokens, user, metadata, bearers } = await setUp();
  writeFiles(user.home, { [GCLOUD_FILE]: { ...tokens.user, quota_project_id: "billed" } });
  expect(
    await user.pi(["-p", "go"], { env: { GCLOUD_PROJECT: "work", GOOGLE_CLOUD_LOCATION: "europe-west4" } }),
  ).toEqual(DONE);
  expect(server.requests[1]).toMatchObject({
    path: expect.stringContaining("/v1/projects/work/locations/europe-west4/publishers/google/"),
    headers: { "x-goog-user-project": "billed" },
    toolResults: [expect.stringContaining("inside")],
  });
  expect(bearers()).toEqual(["ya29.token-1", "ya29.token-1"]);
  expect(metadata.requests).toEqual([]);
});

test("Claude takes a key file from auth.json, its project from the file, and a new token when one runs out", async () => {
  const { server, tokens, user, metadata, bearers } = await setUp(undefined, 60);
  const env = { GOOGLE_APPLICATION_CREDENTIALS: "~/key.json", GOOGLE_CLOUD_LOCATION: "us" };
  writeFiles(user.home, {
    "key.json": `\ufeff${JSON.stringify(tokens.serviceAccount)}`,
    ".pi/agent/auth.json": { "anthropic-vertex": { type: "api_key", env } },
  });
  expect(await user.pi(["-p", "--thinking", "high", "go"])).toEqual(DONE);
  expect(server.requests[1]).toMatchObject({
    path: expect.stringContaining("/v1/projects/key-project/locations/us/publishers/anthropic/models/claude"),
    toolResults: [expect.stringContaining("inside")],
  });
  expect(server.requests[1]!.body.messages[1].content[0]).toMatchObject({ type: "thinking", thinking: "plan" });
  expect(server.requests[1]!.headers["anthropic-beta"]).toBeUndefined();
  expect(bearers()).toEqual(["ya29.token-1", "ya29.token-2"]);
  expect(metadata.requests).toEqual([]);
});

test("impersonated and federated credentials give tokens too", async () => {
  const { tokens, user, bearers } = await setUp(() => "done");
  for (const credentials of [tokens.impersonated, tokens.federated(join(user.home, "subject"))]) {
    writeFiles(user.home, { [GCLOUD_FILE]: credentials, subject: "dummy-subject" });
    expect(await user.pi(["-p", "go"], { env: { ANTHROPIC_VERTEX_PROJECT_ID: "work" } })).toEqual(DONE);
  }
  expect(bearers()).toEqual(["ya29.token-2", "ya29.token-3"]);
});

test("gcloud's file alone lists the models, makes none the default, and asks nobody", async () => {
  const { tokens, user, metadata } = await setUp([]);
  writeFiles(user.home, { [GCLOUD_FILE]: tokens.user });
  const env = { GOOGLE_CLOUD_PROJECT: "work" };
  expect((await user.pi(["--list-models"], { env })).stdout).toMatch(
    /google-vertex[\s\S]*anthropic-vertex|anthropic-vertex[\s\S]*google-vertex/,
  );
  expect((await user.pi(["-p", "go"], { env })).stderr).toContain(
    "--provider google-vertex uses your Google credentials",
  );
  expect([tokens.issued, metadata.requests]).toEqual([[], []]);
});

test("a machine's own account is used only where the key asks for it", async () => {
  const { tokens, user, bearers } = await setUp(["done"]);
  const env = { GOOGLE_CLOUD_PROJECT: "work", GCE_METADATA_HOST: new URL(tokens.url).host };
  expect((await user.pi(CLAUDE, { env })).stderr).toContain("No Google credentials for anthropic-vertex");
  expect(tokens.issued).toEqual([]);
  writeFiles(user.agentDir, {
    "models.json": { providers: { "anthropic-vertex": { apiKey: "gcp-vertex-credentials" } } },
  });
  expect(await user.pi(CLAUDE, { env })).toEqual(DONE);
  expect(bearers()).toEqual(["ya29.token-1"]);
});

test("a provider in models.json gets the user's token, and an extension's does not", async () => {
  const { server, tokens, user, bearers } = await setUp(() => "done");
  const provider = {
    api: "google-vertex",
    baseUrl: `${server.url}/v1/projects/work/locations/eu`,
    apiKey: "gcp-vertex-credentials",
    models: [{ id: "m" }],
  };
  writeFiles(user.home, {
    [GCLOUD_FILE]: tokens.serviceAccount,
    ".pi/agent/models.json": { providers: { mine: provider } },
  });
  addExtension(user, "theirs", `pi.registerProvider("theirs", ${JSON.stringify(provider)});`);
  for (const model of ["mine/m", "theirs/m"]) expect(await user.pi(["-p", "--model", model, "go"])).toEqual(DONE);
  expect(bearers()).toEqual(["ya29.token-1", undefined]);
});

test("a Gemini gateway in models.json is sent the token and no project", async () => {
  const { tokens, user } = await setUp([]);
  const gateway = await serve((_, response) => response.writeHead(400).end());
  const providers = { "google-vertex": { baseUrl: gateway.url } };
  writeFiles(user.home, { [GCLOUD_FILE]: tokens.serviceAccount, ".pi/agent/models.json": { providers } });
  await user.pi(GEMINI);
  expect(gateway.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    [expect.stringMatching(/^\/v1\/publishers\/google\//), "Bearer ya29.token-1"],
  ]);
});

test("errors name their cause, and no secret reaches them or the session", async () => {
  const refusal = ({ headers }) => ({
    status: 404,
    body: { error: { message: `No model for ${headers.authorization}.` } },
  });
  const { tokens, user } = await setUp([refusal]);
  const failure = async (
    credentials: object | string,
    env: Record<string, string> = { GOOGLE_CLOUD_PROJECT: "work" },
  ) => {
    writeFiles(user.home, { [GCLOUD_FILE]: credentials });
    // JSON mode prints the messages as the session keeps them.
    const { stdout, stderr } = await user.pi(["--mode", "json", ...GEMINI], { env });
    expect(stdout + stderr).not.toMatch(/ya29|dummy/);
    return stdout;
  };
  expect(await failure(tokens.user, {})).toContain("needs a Google Cloud project. Set GOOGLE_CLOUD_PROJECT");
  expect(await failure({ ...tokens.user, refresh_token: "1//dummy-old" })).toMatch(
    /have expired.*gcloud auth application-default login/,
  );
  expect(await failure('{"refresh_token": dummy')).toContain("is not a file of Google credentials");
  expect(await failure({}, { GOOGLE_APPLICATION_CREDENTIALS: "gone.json" })).toContain("gone.json (ENOENT)");
  expect(await failure({}, { GOOGLE_APPLICATION_CREDENTIALS: JSON.stringify(tokens.user) })).toContain(
    "must be a file's path",
  );
  expect(await failure(tokens.user)).toContain("is enabled for the project work and the location global");
});

test("the httpProxy setting carries the requests for tokens", async () => {
  const { tokens, user } = await setUp([]);
  const proxy = await serve((_, response) => response.writeHead(400).end());
  // Loopback is never proxied, so this is a name that nothing resolves.
  const address = "http://tokens.invalid/token";
  writeFiles(user.home, { subject: "dummy-subject", ".pi/agent/settings.json": { httpProxy: proxy.url } });
  for (const credentials of [tokens.serviceAccount, tokens.federated(join(user.home, "subject"))]) {
    writeFiles(user.home, { [GCLOUD_FILE]: { ...credentials, token_uri: address, token_url: address } });
    expect((await user.pi(GEMINI, { env: { GOOGLE_CLOUD_PROJECT: "work" } })).code).toBe(1);
  }
  expect(proxy.requests.map(({ url }) => url)).toEqual([address, address]);
});
