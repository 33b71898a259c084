// No promise crosses the link for the network. One that the host owed would count as waiting for the user, and an open
// socket would then switch off the hang limit.
import type { DialRequest } from "../../../sandbox/network/dial.ts";
import type { Address } from "../../../sandbox/network/filter.ts";

/** The most that one `write` carries. A socket has one write and one read under way, which bounds memory. */
export const MAX_WRITE_BYTES = 256 * 1024;

export interface Endpoint extends Address {
  port: number;
}

/** `details` are the fields of a system error, which the link leaves out. */
export interface Failure {
  kind: "error";
  error: Error;
  details: object;
}

export type SocketEvent =
  | { kind: "connect"; remote: Endpoint; local: Endpoint }
  | { kind: "data"; bytes: Uint8Array }
  | { kind: "end" }
  /** A `write` or an `end` is done. */
  | { kind: "sent" }
  | Failure;

/** A connection has come, for `accept` or `close`. */
export interface ServerEvent {
  kind: "connection";
  id: number;
}

export type Listening = { kind: "listening"; id: number; local: Endpoint } | Failure;

export type LookupEvent = { kind: "found"; addresses: Address[] } | Failure;

/** What the host does for a child. Each call returns at once, and its outcome comes as an event. */
export interface HostNetwork {
  /** Returns the socket's id. */
  dial(request: DialRequest, listener: (event: SocketEvent) => void): number;
  /** This one returns once the port is open, since code may ask for its number at once. */
  listen(host: string, port: number, listener: (event: ServerEvent) => void): Listening;
  /** As `dial` and `listen`, for a Unix socket at an absolute path. */
  dialPath(path: string, listener: (event: SocketEvent) => void): number;
  listenAtPath(path: string, listener: (event: ServerEvent) => void): Listening;
  /** Returns `id`. */
  accept(id: number, listener: (event: SocketEvent) => void): number;
  /** Asks for one `data` event. */
  read(id: number): void;
  write(id: number, bytes: Uint8Array): void;
  end(id: number): void;
  keepAlive(id: number, seconds: number): void;
  /** A socket or a server. */
  close(id: number): void;
  lookup(host: string, family: number, listener: (event: LookupEvent) => void): void;
  /** The user's extra certificate authorities, as PEM. Absent where there are none, or nothing may be dialled. */
  extraAuthorities?(): string;
}
