import { createServer } from "node:net";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { listen } from "../peers/network.ts";
import { addExtension } from "../support/agent.ts";
import { answering, installInferred, questionsOf, showing, shown } from "../support/asking.ts";
import { confine, SETUPS } from "../support/levels.ts";
import { startRpc } from "../support/rpc.ts";
import { User } from "../support/user.ts";

const SERVER = `
  const http = await import("node:http");
  const { once } = await import("node:events");
  let server;
  async function serve(...args) {
    server = http.createServer((request, response) => (request.method === "POST" ? request.pipe(response) : response.end(request.url)));
    server.on("upgrade", (_, socket) => socket.end("HTTP/1.1 418 No\\r\\n\\r\\n"));
    await once(server.listen(...args), "listening");
    return server.address().address + ":" + server.address().port;
  }
  ${showing("serve", "await serve(...JSON.parse(args))")}
  ${showing("itself", 'await (await fetch("http://localhost:" + server.address().port + "/own")).text()')}
  ${showing("stop", 'await new Promise((closed) => { server.close(() => closed("closed")); server.closeAllConnections(); })')}`;

test.for(SETUPS)("at $level on Node $node, a server is reached on loopback alone", async ({ level, node }, context) => {
  const user = confine(context, new User(), level, node);
  addExtension(user, "ext", SERVER, ["commands", "listen"]);
  const rpc = startRpc(user);
  const address = await shown(rpc, "/serve [0]");
  expect(address).toMatch(/^127\.0\.0\.1:\d+$/);
  for (const path of ["/callback?code=1", "/again"])
    expect(await (await fetch(`http://${address}${path}`)).text()).toBe(path);
  const body = "x".repeat(3_000_000);
  expect((await (await fetch(`http://${address}`, { method: "POST", body })).text()).length).toBe(body.length);
  expect(await new Promise((failed) => new WebSocket(`ws://${address}`).on("error", failed))).toMatchObject({
    message: expect.stringContaining("418"),
  });
  expect(await shown(rpc, "/itself")).toBe("/own");
  expect(await shown(rpc, "/stop")).toBe("closed");
  await expect(fetch(`http://${address}`)).rejects.toThrow();

  const taken = await listen(createServer());
  expect(await shown(rpc, `/serve [${taken.port}, "localhost"]`)).toBe("EADDRINUSE");
  expect(await shown(rpc, '/serve [{ "port": 0, "host": "0.0.0.0" }]')).toMatch(/^127\.0\.0\.1:/);
  expect(await shown(rpc, '/serve [0, "elsewhere.test"]')).toBe("CAPABILITY_DENIED");
});

test("listening is asked about, and the same server then starts", async () => {
  const user = new User();
  await installInferred(user, SERVER);
  const rpc = answering(user, ["Always allow"]);
  expect(await (await fetch(`http://${await shown(rpc, "/serve [0]")}/page`)).text()).toBe("/page");
  expect(questionsOf(rpc).map(({ capability }) => capability)).toEqual(["listen"]);
});
