import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@pi-market/core/base/errors";
import type { Runtime } from "@pi-market/core/runtime/runtime";
import { readLines } from "../../io/read-lines.ts";
import type { RpcConsent } from "./consent.ts";
import type { Dialogs } from "./dialogs.ts";
import { type Request, refuse, type Server } from "./server.ts";

const MAX_RECORD_MB = 64;
/** How long unanswered commands get once the input has ended. The client may be gone. */
const LAST_COMMANDS_MS = 5000;

function parse(line: string | undefined): Request | undefined {
  let id: string | undefined;
  try {
    if (line === undefined) throw new Error(`the record is over ${MAX_RECORD_MB} MB`);
    if (!line.trim()) return undefined;
    const record: Request | null = JSON.parse(line);
    id = record?.id;
    if (typeof record?.type !== "string") throw new Error('expected an object with a "type"');
    return record;
  } catch (error) {
    refuse({ id, type: "parse" }, `Failed to parse command: ${messageOf(error)}`);
    return undefined;
  }
}

interface Parts {
  server: Server;
  dialogs: Dialogs;
  consent: RpcConsent;
  started: Promise<void>;
  onCommand?(): void;
}

/** Resolves when stdin has ended and its commands are answered. */
export async function serveInput({ server, dialogs, consent, started, onCommand }: Parts): Promise<void> {
  for await (const line of readLines(process.stdin, MAX_RECORD_MB * 1024 ** 2)) {
    const request = parse(line);
    if (request?.type === "extension_ui_response") for (const each of [dialogs, consent.dialogs]) each.answer(request);
    else if (request) {
      onCommand?.();
      server.accept(request);
    }
  }
  for (const each of [dialogs, consent.dialogs]) each.close();
  await Promise.race([
    consent.whenAnswered().then(() => server.answered()),
    started.then(() => sleep(LAST_COMMANDS_MS)),
  ]);
}

/** Once an extension has `asked` to exit, waits for the work that is under way. */
export async function untilShutdown(asked: Promise<void>, server: Server, runtime: Runtime): Promise<void> {
  await asked;
  do {
    await server.answered();
    await runtime.drain();
  } while (server.busy);
}
