import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";

const TOKEN = "test-token";
const LOGINS = [`Bearer ${TOKEN}`, `Basic ${btoa(`x-access-token:${TOKEN}`)}`];

/** Runs git with none of this machine's settings. */
export function git(cwd: string, ...args: string[]): string {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** git's own server, which speaks CGI. */
function serveGit(root: string, request: IncomingMessage, response: ServerResponse): void {
  const { pathname, search } = new URL(request.url ?? "", "http://github");
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: "tester",
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
  };
  const backend = execFile("git", ["http-backend"], { env, encoding: "buffer" }, (_error, output) => {
    const end = output.indexOf("\r\n\r\n");
    const lines = output.subarray(0, end).toString().split("\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
  });
  if (backend.stdin) request.pipe(backend.stdin.on("error", () => {}));
}

/** As much of GitHub as the extension uses, on loopback, with the empty repository acme/app. */
export async function startGitHub() {
  const root = mkdtempSync(join(tmpdir(), "github-"));
  git(root, "init", "--bare", "--initial-branch=main", "acme/app.git");
  const pulls: unknown[] = [];
  const server = createServer(async (request, response) => {
    if (!LOGINS.includes(request.headers.authorization ?? "")) {
      response.writeHead(401, { "www-authenticate": 'Basic realm="GitHub"' }).end('{"message":"Bad credentials"}');
    } else if (request.url === "/api/v3/repos/acme/app") {
      response.end(JSON.stringify({ default_branch: "main" }));
    } else if (request.url === "/api/v3/repos/acme/app/pulls") {
      pulls.push(await json(request));
      response.writeHead(201).end(JSON.stringify({ html_url: `${url}/acme/app/pull/${pulls.length}` }));
    } else serveGit(root, request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    env: { GITHUB_SERVER_URL: url, GITHUB_TOKEN: TOKEN },
    remote: `${url}/acme/app.git`,
    folder: join(root, "acme/app.git"),
    pulls,
    close() {
      server.close().closeAllConnections();
      rmSync(root, { recursive: true, force: true });
    },
  };
}
