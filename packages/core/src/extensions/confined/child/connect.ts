import { readSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { StringDecoder } from "node:string_decoder";
import { bindMethods } from "../../../base/copy.ts";
import { changesBetween } from "../../../base/data-changes.ts";
import { messageOf } from "../../../base/errors.ts";
import { ANSWERS, exceededLimit, frame, messageReader, TO_CHILD, TO_HOST } from "../ipc/channels.ts";
import { ComponentCall, type MakeComponent } from "../ipc/component-call.ts";
import type { Answer, ChildMessage, HostMessage } from "../ipc/messages.ts";
import { Peer } from "../ipc/peer.ts";
import { RepeatWriter } from "../ipc/repeats.ts";
import { hiddenDenial } from "./network/denied-cause.ts";
import { keepScreenResult } from "./screen-result.ts";

type Entry = (...args: never[]) => unknown;

const READ_BYTES = 64 * 1024;
const IDLE_CHECK_MS = 50;

const exit = process.exit.bind(process);

const writer = new RepeatWriter();

function send(message: ChildMessage): void {
  const bytes = Buffer.from(frame(message, writer));
  const excess = exceededLimit(bytes);
  if (excess) {
    writer.forget();
    throw new Error(`A confined extension cannot hand pi ${excess} at once`);
  }
  for (let sent = 0; sent < bytes.length; ) sent += writeSync(TO_HOST, bytes, sent);
}

let receive: (message: HostMessage) => void;

const readAnswers = messageReader("host");
const answerBuffer = Buffer.alloc(READ_BYTES);

/** Blocks until the host answers, which is what lets `pi.getActiveTools()` stay synchronous. */
function callHost(ref: number, key: string | undefined, args: unknown[] | undefined): unknown {
  const given = key?.startsWith("register") ? args?.map(bindMethods) : args;
  send({ kind: "call", ref, key, args: given?.map((arg) => peer.encode(arg)) });
  for (;;) {
    const size = readSync(ANSWERS, answerBuffer);
    if (size === 0) exit(0);
    const [answer] = readAnswers(answerBuffer, size) as Answer[];
    if (!answer) continue;
    for (const call of answer.calls ?? []) receive(call);
    if (answer.ok) return peer.decode(answer.value);
    throw peer.decode(answer.value);
  }
}

const call: typeof callHost = (ref, key, args) =>
  key === "custom" && typeof args?.[0] === "function"
    ? keepScreenResult(args, (given) => callHost(ref, key, given))
    : callHost(ref, key, args);

const peer = new Peer({ send, call, simplify: (value) => hiddenDenial(value) ?? value });

async function serve(
  { id, ref, args, track }: Extract<HostMessage, { kind: "call" }>,
  entry: Entry,
  makeComponent: MakeComponent,
): Promise<void> {
  try {
    const given = peer.decode(args) as never[];
    const before = track ? peer.decode(args[0]) : undefined;
    const target = (ref === 0 ? entry : peer.exports.get(ref)) as Entry;
    const run = (...values: unknown[]): unknown => target(...(values as never[]));
    const [first]: unknown[] = given;
    const value = await (first instanceof ComponentCall ? makeComponent(run, first.request) : run(...given));
    const changes = (track ? changesBetween(before, given[0]) : []).map(({ path, value }) => ({
      path,
      value: peer.encode(value),
    }));
    send({ kind: "return", id, ok: true, value: peer.encode(value), changes });
  } catch (error) {
    if (error instanceof RangeError && /allocation failed/.test(error.message)) {
      // At its memory limit, the process would fail the next call too.
      writeSync(2, error.message);
      exit(1);
    }
    send({ kind: "return", id, ok: false, value: peer.encode(error), changes: [] });
  }
}

/** Sends what the extension prints down the one channel, so that it arrives in order with what the extension does. */
function divertOutput(stream: NodeJS.WriteStream): void {
  const decoder = new StringDecoder();
  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
    send({ kind: "output", text: decoder.write(Buffer.from(chunk)) });
    const done = rest.at(-1);
    if (typeof done === "function") process.nextTick(done);
    return true;
  };
}

function reportCrash(error: unknown): void {
  send({ kind: "crash", reason: messageOf(error) });
  exit(1);
}

let socket: Socket;

/** Serves the host's calls until it goes away. Its first call is to `entry`. */
export function connectToHost(entry: Entry, makeComponent: MakeComponent): void {
  receive = (message) => {
    if (message.kind === "call") void serve(message, entry, makeComponent);
    else if (message.kind === "ping") send({ kind: "pong" });
    else peer.applyUpdate(message);
  };
  const read = messageReader("host");
  const buffer = Buffer.alloc(READ_BYTES);
  function callback(size: number): boolean {
    for (const message of read(buffer, size) as HostMessage[]) receive(message);
    return true;
  }
  // Going round the stream makes each call quicker.
  const options = { fd: TO_CHILD, readable: true, writable: false, onread: { buffer, callback } };
  socket = new Socket(options).on("close", () => exit(0)).resume();
  divertOutput(process.stdout);
  divertOutput(process.stderr);
  process.on("uncaughtException", reportCrash);
}

/** Gives the process Node's own output and errors, and lets it end once neither it nor the host has work for it. */
export function becomeProgram(hasConnections: () => boolean): void {
  for (const stream of [process.stdout, process.stderr]) Reflect.deleteProperty(stream, "write");
  process.off("uncaughtException", reportCrash);
  socket.unref();
  process.on("beforeExit", () => {
    if (peer.isWaiting || hasConnections()) setTimeout(() => {}, IDLE_CHECK_MS);
  });
}
