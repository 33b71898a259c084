import { readFileSync } from "node:fs";
import { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { systemError, tryOrUndefined } from "../../../base/errors.ts";
import { isRecord } from "../../../base/record.ts";
import type { Allowance } from "../../../capabilities/allowance.ts";
import type { Dialled, DialRequest } from "../../../sandbox/network/dial.ts";
import type { NetworkFilter } from "../../../sandbox/network/filter.ts";
import type { Target } from "../../../sandbox/network/rules.ts";
import {
  type Endpoint,
  type Failure,
  type HostNetwork,
  type LookupEvent,
  MAX_WRITE_BYTES,
  type SocketEvent,
} from "../ipc/network.ts";

const MAX_OPEN = 512;
const CONNECT_MS = 30_000;
const NOWHERE = { address: "0.0.0.0", family: 4, port: 0 };

interface NetworkOptions {
  name: string;
  allowance: Allowance;
  fallbackProxy: string | undefined;
  /** Calls a function of the child's, and waits for nothing. */
  tell(listener: object, event: SocketEvent | LookupEvent): void;
  connectMs?: number;
}

interface Open {
  tell(event: SocketEvent): void;
  dialling: AbortController;
  stream?: Duplex;
  sending?: boolean;
}

const isFamily = (value: unknown): boolean => value === 0 || value === 4 || value === 6;
const isHost = (value: unknown): boolean => typeof value === "string" && value.length <= 1024;

function isDialRequest(value: unknown): value is DialRequest {
  if (!isRecord(value)) return false;
  const { host, port, family, secure } = value;
  const isPort = typeof port === "number" && Number.isInteger(port) && port >= 0 && port <= 65535;
  return isHost(host) && isPort && isFamily(family) && typeof secure === "boolean";
}

function check(valid: boolean): asserts valid {
  if (!valid) throw new TypeError("The network request is malformed");
}

function failure(error: unknown): Failure {
  const { errno, syscall, address, port, hostname } = Object(error);
  const details = Object.entries({ errno, syscall, address, port, hostname }).filter(([, value]) => value);
  return { kind: "error", error: error as Error, details: Object.fromEntries(details) };
}

function endpoints({ stream, proxied }: Dialled, port: number): { remote: Endpoint; local: Endpoint } {
  if (proxied || !(stream instanceof Socket)) return { remote: { ...NOWHERE, port }, local: NOWHERE };
  const family = stream.remoteFamily === "IPv6" ? 6 : 4;
  return {
    remote: { address: stream.remoteAddress ?? NOWHERE.address, family, port },
    local: { address: stream.localAddress ?? NOWHERE.address, family, port: stream.localPort ?? 0 },
  };
}

/** Node has already warned of a file that it cannot read, and goes on without it. */
function readAuthorities(file: string): string {
  const text = tryOrUndefined(() => readFileSync(file, "utf8"));
  return text?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)?.join("\n") ?? "";
}

/** The network of one confined process. Every argument comes from that process, and none is trusted. */
export function serveNetwork(options: NetworkOptions): {
  network: HostNetwork;
  used(): boolean;
  isOpen(): boolean;
  close(): void;
} {
  const { name, allowance, fallbackProxy, connectMs = CONNECT_MS } = options;
  const sockets = new Map<number, Open>();
  let lastId = 0;
  /** Lookups and dials. They cannot be called off, so they count until they end. */
  let underWay = 0;
  let filter: NetworkFilter | undefined;

  async function limited<T>({ host, port }: Target, work: (filter: NetworkFilter) => Promise<T>): Promise<T> {
    if (underWay >= MAX_OPEN || sockets.size > MAX_OPEN) {
      throw systemError("EMFILE", `${name} has ${MAX_OPEN} connections open, the most that a confined extension may`);
    }
    underWay++;
    try {
      const { NetworkFilter } = await import("../../../sandbox/network/filter.ts");
      filter ??= new NetworkFilter(name, allowance);
      await allowance.request(() => filter?.refusal(host, port));
      return await work(filter);
    } finally {
      underWay--;
    }
  }

  function close(id: number): void {
    const open = sockets.get(id);
    sockets.delete(id);
    open?.dialling.abort();
    open?.stream?.destroy();
  }

  function fail(id: number, error: unknown): void {
    sockets.get(id)?.tell(failure(error));
    close(id);
  }

  async function connect(id: number, open: Open, request: DialRequest): Promise<void> {
    const late = (): void => fail(id, systemError("ETIMEDOUT", `connect ETIMEDOUT ${request.host}:${request.port}`));
    let timer: NodeJS.Timeout | undefined;
    open.dialling.signal.addEventListener("abort", () => clearTimeout(timer));
    const dialled = await limited(request, async (filter) => {
      timer = setTimeout(late, connectMs).unref();
      const { dial } = await import("../../../sandbox/network/dial.ts");
      return dial(request, filter, fallbackProxy, open.dialling.signal);
    });
    clearTimeout(timer);
    const { stream } = dialled;
    stream.on("error", (error) => fail(id, error));
    if (!sockets.has(id)) return void stream.destroy();
    open.stream = stream;
    open.tell({ kind: "connect", ...endpoints(dialled, request.port) });
    stream.pause().on("end", () => open.tell({ kind: "end" }));
    stream.on("data", (bytes: Buffer) => {
      stream.pause();
      open.tell({ kind: "data", bytes });
    });
  }

  /** A socket that has failed is gone, and its error is on its way. */
  function send(id: number, start: (stream: Duplex, done: (error?: Error | null) => void) => void): void {
    const open = sockets.get(id);
    if (!open?.stream) return;
    check(!open.sending);
    open.sending = true;
    start(open.stream, (error) => {
      open.sending = false;
      if (error) fail(id, error);
      else open.tell({ kind: "sent" });
    });
  }

  const mayDial = allowance.asks || allowance.capabilities.some((each) => each.startsWith("net:"));
  const authorities = mayDial && process.env.NODE_EXTRA_CA_CERTS;
  const network: HostNetwork = {
    dial(request, listener) {
      check(isDialRequest(request) && typeof listener === "function");
      const id = ++lastId;
      const open: Open = { tell: (event) => options.tell(listener, event), dialling: new AbortController() };
      sockets.set(id, open);
      connect(id, open, request).catch((error) => fail(id, error));
      return id;
    },
    read: (id) => void sockets.get(id)?.stream?.resume(),
    write(id, bytes) {
      check(bytes instanceof Uint8Array && bytes.length <= MAX_WRITE_BYTES);
      send(id, (stream, done) => stream.write(bytes, done));
    },
    end: (id) => send(id, (stream, done) => stream.end(done)),
    keepAlive(id, seconds) {
      check(Number.isInteger(seconds));
      const stream = sockets.get(id)?.stream;
      if (stream instanceof Socket) stream.setKeepAlive(true, Math.min(Math.max(seconds, 1), 7200) * 1000);
    },
    close,
    lookup(host, family, listener) {
      check(isHost(host) && isFamily(family) && typeof listener === "function");
      void limited({ host }, (filter) => filter.lookup(host, family))
        .then((addresses): LookupEvent => ({ kind: "found", addresses }), failure)
        .then((event) => options.tell(listener, event));
    },
    extraAuthorities: authorities ? () => readAuthorities(authorities) : undefined,
  };
  return {
    network,
    used: () => filter !== undefined,
    isOpen: () => sockets.size > 0,
    close: () => [...sockets.keys()].forEach(close),
  };
}
