import dns from "node:dns";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { Allowance } from "../../../capabilities/allowance.ts";
import { MAX_WRITE_BYTES } from "../ipc/network.ts";
import { serveNetwork } from "./serve-network.ts";

const REQUEST = { host: "127.0.0.1", port: 1, family: 0, secure: false };

function serving(capabilities: string[], connectMs?: number) {
  const tell = (listener: any, event: object) => listener(event);
  const { network, close } = serveNetwork({
    name: "jira",
    allowance: new Allowance(capabilities),
    fallbackProxy: undefined,
    tell,
    connectMs,
  });
  onTestFinished(close);
  const dial = (fields: object) =>
    new Promise<any>((resolve) => {
      const id = network.dial({ ...REQUEST, ...fields }, (event) => resolve({ id, ...event }));
    });
  return { network, dial };
}

test.each([{ port: "80" }, { port: 65536 }, { port: 1.5 }, { host: ["a"] }, { family: 5 }, { secure: 1 }])(
  "a request with %j is refused",
  (fields) => expect(serving([]).dial(fields)).rejects.toThrow("malformed"),
);

test("a connection that is not made in time fails as ETIMEDOUT", async () => {
  const lookup = vi.spyOn(dns.promises, "lookup").mockReturnValue(new Promise(() => {}));
  onTestFinished(() => lookup.mockRestore());
  await import("../../../sandbox/network/dial.ts");
  const { error } = await serving(["net:slow.test"], 50).dial({ host: "slow.test" });
  expect(error).toMatchObject({ code: "ETIMEDOUT", message: "connect ETIMEDOUT slow.test:1" });
});

test("an open socket keeps no program alive, and takes one write of limited size at a time", async () => {
  const server = createServer((socket) => socket.unref().resume()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { network, dial } = serving(["net:127.0.0.1"]);
  const { id, kind } = await dial({ port: (server.address() as AddressInfo).port });
  expect(kind).toBe("connect");
  network.read(id);
  expect(process.getActiveResourcesInfo()).not.toContain("TCPSocketWrap");
  expect(() => network.write(id, new Uint8Array(MAX_WRITE_BYTES + 1))).toThrow("malformed");
  network.write(id, new Uint8Array(1));
  expect(() => network.write(id, new Uint8Array(1))).toThrow("malformed");
});
