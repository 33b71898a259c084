import { once } from "node:events";
import { existsSync, linkSync, statSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { addExtension } from "../support/agent.ts";
import { showing, shown } from "../support/asking.ts";
import { confine, SETUPS } from "../support/levels.ts";
import { startRpc } from "../support/rpc.ts";
import { User } from "../support/user.ts";

const BODY = `
  const net = await import("node:net");
  const { once } = await import("node:events");
  const { mkdirSync } = await import("node:fs");
  let server;
  async function serve(path) {
    server = net.createServer((socket) => socket.end("own"));
    await once(server.listen(path), "listening");
    return server.address();
  }
  async function firstChunk(path) {
    const own = net.createServer().listen(path);
    const client = net.connect(path, () => { client.write("a"); client.write("b"); client.destroy(); });
    const [socket] = await once(own, "connection");
    return String(await once(socket, "data"));
  }
  ${showing("joined", "await firstChunk(args)")}
  ${showing("make", '(mkdirSync(args), "made")')}
  ${showing("data", "pi.dataDir")}
  ${showing("serve", "await serve(args)")}
  ${showing("call", 'String(await once(net.connect(args), "data"))')}
  ${showing("stop", 'await new Promise((closed) => server.close(() => closed("closed")))')}`;

test.for(SETUPS)("at $level on Node $node, it has its own sockets and no other", async ({ level, node }, context) => {
  const user = confine(context, new User(), level, node);
  addExtension(user, "ext", BODY, ["commands", "config:talk", "write:."]);
  const [rpc, second] = [startRpc(user), startRpc(user)];
  const path = join(user.agentDir, "talk/a.sock");
  expect(await shown(rpc, `/make ${dirname(path)}`)).toBe("made");
  expect(await shown(rpc, `/call ${path}`)).toBe("ENOENT");
  expect(await shown(rpc, `/serve ${path}`)).toBe(path);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(await text(connect(path))).toBe("own");
  expect(await shown(second, `/call ${path}`)).toBe("own");
  expect(await shown(second, `/serve ${path}`)).toBe("EADDRINUSE");
  expect(await shown(rpc, "/stop")).toBe("closed");
  expect(existsSync(path)).toBe(false);

  expect(await shown(rpc, `/joined ${path}`)).toBe("ab");

  const inData = join(await shown(rpc, "/data"), "s");
  expect(await shown(rpc, `/serve ${inData}`)).toBe(inData);
  if (level === "kernel") expect(await shown(rpc, `/call ${inData}`)).toBe("own");

  let strays = 0;
  const others = join(user.project, "s");
  const other = createServer(() => strays++);
  await once(other.listen(others), "listening");
  onTestFinished(() => void other.close());
  const [moved, linked, out] = ["moved", "linked", "out"].map((name) => join(dirname(path), name));
  linkSync(others, moved);
  symlinkSync(others, linked);
  symlinkSync(user.project, out);
  for (const each of [others, moved, linked, `${out}/s`])
    expect(await shown(rpc, `/call ${each}`), each).toBe("CAPABILITY_DENIED");
  for (const each of [`${others}2`, `${out}/s2`])
    expect(await shown(rpc, `/serve ${each}`), each).toBe("CAPABILITY_DENIED");
  expect([strays, existsSync(`${others}2`)]).toEqual([0, false]);
});
