import { once } from "node:events";
import { type AddressInfo, type Server, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { systemError } from "../../../base/errors.ts";
import { isRecord } from "../../../base/record.ts";
import { type Allowance, Waiting } from "../../../capabilities/allowance.ts";
import { deny } from "../../../capabilities/denial.ts";
import { readAuthorities } from "../../../sandbox/network/authorities.ts";
import type { Dialled, DialRequest } from "../../../sandbox/network/dial.ts";
import type { NetworkFilter } from "../../../sandbox/network/filter.ts";
import type { Target } from "../../../sandbox/network/rules.ts";
import {
  type Endpoint,
  type Failure,
  type HostNetwork,
  type Listening,
  type LookupEvent,
  MAX_WRITE_BYTES,
  type ServerEvent,
  type SocketEvent,
} from "../ipc/network.ts";
import type { OwnSockets } from "./own-sockets.ts";

const MAX_OPEN = 512;
const MAX_SERVERS = 32;
const CONNECT_MS = 30_000;
const NOWHERE = { address: "0.0.0.0", family: 4, port: 0 };

interface NetworkOptions {
  name: string;
  allowance: Allowance;
  fallbackProxy: string | undefined;
  /** Calls a function of the child's, and waits for nothing. */
  tell(listener: object, event: SocketEvent | ServerEvent | LookupEvent): void;
  ownSockets(): Promise<OwnSockets>;
  connectMs?: number;
}

interface Open {
  tell(event: SocketEvent): void;
  dialling: AbortController;
  stream?: Duplex;
  /** A connection to a server, until the child takes it. */
  arrived?: Socket;
  sending?: boolean;
}

const isFamily = (value: unknown): boolean => value === 0 || value === 4 || value === 6;
const isPort = (value: unknown): boolean => typeof value === "number" && value === (value & 0xffff);
const isHost = (value: unknown): boolean => typeof value === "string" && value.length <= 1024;
const isPath = (value: unknown): boolean => typeof value === "string" && value.length <= 4096;

function isDialRequest(value: unknown): value is DialRequest {
  if (!isRecord(value)) return false;
  const { host, port, family, secure } = value;
  return isHost(host) && isPort(port) && isFamily(family) && typeof secure === "boolean";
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

async function dialOwn({ address: host, port }: AddressInfo): Promise<Socket> {
  const socket = new Socket({ allowHalfOpen: true }).connect({ host, port, noDelay: true }).unref();
  await once(socket, "connect");
  return socket;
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
  const servers = new Map<number, Server>();
  /** What takes away the file of each server that has one. */
  const removals = new Map<number, () => void>();
  let lastId = 0;
  let [hasListened, isClosed] = [false, false];
  /** Lookups and dials. They cannot be called off, so they count until they end. */
  let underWay = 0;
  let filter: NetworkFilter | undefined;

  async function loadFilter(): Promise<NetworkFilter> {
    const { NetworkFilter } = await import("../../../sandbox/network/filter.ts");
    filter ??= new NetworkFilter(name, allowance);
    return filter;
  }

  async function ask({ host, port }: Target): Promise<void> {
    const loaded = await loadFilter();
    await allowance.request(() => loaded.refusal(host, port));
  }

  async function limited<T>(work: (filter: NetworkFilter) => Promise<T>): Promise<T> {
    if (underWay >= MAX_OPEN || sockets.size > MAX_OPEN) {
      throw systemError("EMFILE", `${name} has ${MAX_OPEN} connections open, the most that a confined extension may`);
    }
    underWay++;
    try {
      return await work(await loadFilter());
    } finally {
      underWay--;
    }
  }

  function close(id: number): void {
    const open = sockets.get(id);
    sockets.delete(id);
    open?.dialling.abort();
    open?.stream?.destroy();
    open?.arrived?.destroy();
    servers.get(id)?.close();
    servers.delete(id);
    removals.get(id)?.();
    removals.delete(id);
  }

  function fail(id: number, error: unknown): void {
    sockets.get(id)?.tell(failure(error));
    close(id);
  }

  async function connect(id: number, open: Open, request: DialRequest): Promise<void> {
    const late = (): void => fail(id, systemError("ETIMEDOUT", `connect ETIMEDOUT ${request.host}:${request.port}`));
    let timer: NodeJS.Timeout | undefined;
    open.dialling.signal.addEventListener("abort", () => clearTimeout(timer));
    const own = sockets.size <= MAX_OPEN && ownServer(request);
    if (own) return attach(id, open, { stream: await dialOwn(own), proxied: false }, own.port);
    const dialled = await limited(async (filter) => {
      timer = setTimeout(late, connectMs).unref();
      const { dial } = await import("../../../sandbox/network/dial.ts");
      return dial(request, filter, fallbackProxy, open.dialling.signal);
    });
    clearTimeout(timer);
    attach(id, open, dialled, request.port);
  }

  async function connectToPath(id: number, open: Open, path: string): Promise<void> {
    const stream = await limited(async () => (await options.ownSockets()).connect(path));
    attach(id, open, { stream, proxied: false }, 0);
  }

  function startDial(request: DialRequest | string, listener: object): number {
    const id = ++lastId;
    if (isClosed) return id;
    const open: Open = { tell: (event) => options.tell(listener, event), dialling: new AbortController() };
    sockets.set(id, open);
    (typeof request === "string" ? connectToPath(id, open, request) : connect(id, open, request)).catch((error) =>
      fail(id, error),
    );
    return id;
  }

  /** Calling itself takes no grant of a host. */
  function ownServer({ host, port }: DialRequest): AddressInfo | undefined {
    const addresses = [...servers.values()].map((server) => server.address() as AddressInfo);
    return addresses.find((each) => each.port === port && (host === "localhost" || host === each.address));
  }

  async function listen(host: string, port: number, listener: object): Promise<Listening> {
    const { listenDenial, listenOnLoopback } = await import("../../../sandbox/network/listen.ts");
    const lack = () => listenDenial(name, allowance.capabilities, host, port);
    await allowance.request(lack);
    const denial = lack();
    if (denial) throw deny(denial);
    const server = await listenOnLoopback(host, port);
    const { address, family, port: chosen } = server.address() as AddressInfo;
    const local = { address, family: family === "IPv6" ? 6 : 4, port: chosen };
    return { kind: "listening", id: keep(server, listener), local };
  }

  async function listenAtPath(path: string, listener: object): Promise<Listening> {
    const { server, remove } = await (await options.ownSockets()).listen(path);
    return { kind: "listening", id: keep(server, listener, remove), local: NOWHERE };
  }

  /** The connection takes the wait out of the result. */
  function waitFor(listening: Promise<Listening>): Listening {
    hasListened = true;
    let outcome: Listening;
    const settled = listening.catch(failure).then((result) => {
      outcome = result;
    });
    return new Waiting(settled, () => outcome) as unknown as Listening;
  }

  /** Returns the server's id. */
  function keep(server: Server, listener: object, remove?: () => void): number {
    if (isClosed || servers.size >= MAX_SERVERS) {
      server.close();
      remove?.();
      throw systemError("EMFILE", `${name} has ${MAX_SERVERS} servers, the most that a confined extension may`);
    }
    servers.set(++lastId, server);
    if (remove) removals.set(lastId, remove);
    server.on("connection", (arrived) => {
      if (sockets.size >= MAX_OPEN) return void arrived.destroy();
      sockets.set(++lastId, {
        tell() {},
        dialling: new AbortController(),
        arrived: arrived.on("error", () => {}).unref(),
      });
      options.tell(listener, { kind: "connection", id: lastId });
    });
    return lastId;
  }

  function attach(id: number, open: Open, dialled: Dialled, port: number): void {
    const { stream } = dialled;
    stream.on("error", (error) => fail(id, error));
    if (!sockets.has(id)) return void stream.destroy();
    open.stream = stream;
    open.tell({ kind: "connect", ...endpoints(dialled, port) });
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
      if (!allowance.asks || ownServer(request)) return startDial(request, listener);
      // The process stands still while the user thinks, or `fetch` would give up on the connection after ten seconds.
      const answered = ask(request).catch(() => {});
      return new Waiting(answered, () => startDial(request, listener)) as unknown as number;
    },
    listen(host, port, listener) {
      check(isHost(host) && isPort(port) && typeof listener === "function");
      return waitFor(listen(host, port, listener));
    },
    dialPath(path, listener) {
      check(isPath(path) && typeof listener === "function");
      return startDial(path, listener);
    },
    listenAtPath(path, listener) {
      check(isPath(path) && typeof listener === "function");
      return waitFor(listenAtPath(path, listener));
    },
    accept(id, listener) {
      const open = sockets.get(id);
      check(typeof listener === "function" && open?.arrived !== undefined && !open.stream);
      open.tell = (event) => options.tell(listener, event);
      attach(id, open, { stream: open.arrived, proxied: false }, open.arrived.remotePort ?? 0);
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
      void limited((filter) => ask({ host }).then(() => filter.lookup(host, family)))
        .then((addresses): LookupEvent => ({ kind: "found", addresses }), failure)
        .then((event) => options.tell(listener, event));
    },
    extraAuthorities: authorities ? () => readAuthorities(authorities) : undefined,
  };
  function closeAll(): void {
    isClosed = true;
    for (const id of [...sockets.keys(), ...servers.keys()]) close(id);
  }
  return {
    network,
    used: () => filter !== undefined || hasListened,
    isOpen: () => sockets.size + servers.size > 0,
    close: closeAll,
  };
}
