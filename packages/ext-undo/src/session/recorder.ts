import {
  codeOf,
  type EventOf,
  type ExtensionAPI,
  type ExtensionContext,
  type Locations,
  printable,
  resolveUserPath,
  tryOrUndefined,
} from "@pi-market/core";
import { hasContent } from "../disk/entry.ts";
import type { BytePath } from "../disk/paths.ts";
import { findChanges, takeSnapshot } from "../snapshot/snapshot.ts";
import { isPruneDue, prune, pruneOtherStores } from "../store/prune.ts";
import { type PromptRecord, recordPath, withStore, writeRecord } from "../store/store.ts";
import { lastReply, recordNameAt } from "./branch.ts";
import { finishRecord, statIn } from "./finish-record.ts";
import { changedByOthers, diskTime, type Reach, ToolTimes } from "./tool-times.ts";
import { explain, pathFromRoot, requireCoverable, type Workspace, workspaceOf } from "./workspace.ts";

/** A snapshot that keeps a call waiting for longer says so. */
const SLOW_MS = 1500;
/** A pause in which a person could have saved a file. */
const LONG_PAUSE_MS = 300;
/** Looking for such a file may take this share of the pause. */
const LOOK_SHARE = 1 / 20;
/** A look at fewer entries costs next to nothing. Where it was slow, the machine was busy for a moment. */
const FEW_ENTRIES = 200;
/** Storing this much has the store's size checked before the day is over. */
const CHECK_SIZE_AFTER_BYTES = 64 * 1024 ** 2;

interface Recording {
  workspace: Workspace;
  name: string;
  record: PromptRecord;
  times: ToolTimes;
}

/** Takes a snapshot before a prompt's first tool that can write, and one at its end. */
export class Recorder {
  /** Why the last snapshot failed. */
  failure: unknown;
  readonly #locations: Locations;
  readonly #calls = new Map<string, Reach>();
  #recording: Recording | undefined;
  #hasTried = false;
  #dialogs = 0;
  #notedAt = 0;
  /** Since the last look at the files, the time in which no call ran that could change any of them. */
  #pauseMs = 0;
  #isPaused = false;
  #lookMs = 0;
  #storedBytes = 0;
  #queue: Promise<void> = Promise.resolve();

  constructor(pi: ExtensionAPI, locations: Locations) {
    this.#locations = locations;
    pi.on("tool_execution_end", ({ toolCallId }) => {
      if (this.#calls.delete(toolCallId)) this.#noteTime();
    });
    // While a call waits for an answer, it is the user who edits.
    pi.on("ui_prompt_start", () => this.#noteTime(1));
    pi.on("ui_prompt_end", () => this.#noteTime(-1));
    // A message that was queued during a run is a prompt of its own.
    pi.on("message_start", ({ message }, ctx) => (message.role === "user" ? this.finish(ctx) : undefined));
    pi.on("agent_settled", (_, ctx) => this.finish(ctx), { priority: -1 });
  }

  #noteTime(dialogs = 0): void {
    this.#dialogs = Math.max(0, this.#dialogs + dialogs);
    const running = this.#dialogs === 0 ? [...this.#calls.values()] : [];
    const now = performance.now();
    if (this.#isPaused) this.#pauseMs += now - this.#notedAt;
    this.#notedAt = now;
    this.#isPaused = this.#recording !== undefined && !running.includes("any");
    this.#recording?.times.setRunning(running);
  }

  /** One step at a time. A failure never stops the tool, and is told once. */
  #enqueue(ctx: ExtensionContext, step: () => Promise<void>): Promise<void> {
    this.#queue = this.#queue.then(step).catch((error) => {
      const isNews = explain(error) !== explain(this.failure);
      this.failure = error;
      if (isNews) tryOrUndefined(() => ctx.ui.notify(printable(`/undo has no snapshot: ${explain(error)}`), "warning"));
    });
    return this.#queue;
  }

  async beforeCall(call: EventOf<"tool_execution_start">, ctx: ExtensionContext): Promise<void> {
    let reach: Reach = "any";
    await this.#enqueue(ctx, async () => {
      const isFirst = !this.#hasTried;
      this.#hasTried = true;
      // A folder that is too large would only be counted again.
      if (isFirst && codeOf(this.failure) !== "LIMIT_EXCEEDED") this.#recording = await this.#begin(ctx);
      if (!this.#recording) return;
      reach = await this.#reachOf(this.#recording, call);
      if (!isFirst) await this.#noteOthersEdits(this.#recording, reach);
    });
    this.#calls.set(call.toolCallId, reach);
    this.#noteTime();
  }

  async #begin(ctx: ExtensionContext): Promise<Recording | undefined> {
    const workspace = workspaceOf(this.#locations, ctx);
    const { store } = workspace;
    requireCoverable(store);
    const reply = lastReply(ctx.sessionManager);
    if (!reply) return undefined;
    const name = recordNameAt(reply);
    const tell = (text?: string) => tryOrUndefined(() => ctx.ui.setStatus("undo", text));
    let isSlow = false;
    const timer = setTimeout(() => {
      isSlow = true;
      tell("taking a snapshot for /undo…");
    }, SLOW_MS);
    return withStore(store, async () => {
      const started = diskTime(store.gitDir);
      const { tree, heads, bytes, scanMs, entries } = await takeSnapshot(store, workspace);
      this.#lookMs = entries < FEW_ENTRIES ? 0 : scanMs;
      this.#storedBytes += bytes;
      const record = { before: tree, started, heads, movedHeads: [], unsure: [], outside: [] };
      await writeRecord(store, "prompts", name, record);
      return { workspace, name, record, times: new ToolTimes(recordPath(store, "prompts", name, "times")) };
    }).finally(() => {
      clearTimeout(timer);
      if (isSlow) tell();
    });
  }

  /** A file outside the project is noted, so that `/undo` can name it. */
  async #reachOf(
    { workspace: { store }, name, record }: Recording,
    call: EventOf<"tool_execution_start">,
  ): Promise<Reach> {
    const { path } = Object(call.args);
    if (!["write", "edit"].includes(call.toolName) || typeof path !== "string") return "any";
    const file = resolveUserPath(this.#locations.cwd, path);
    const inside = pathFromRoot(store, file);
    if (inside !== undefined) return [inside];
    if (!record.outside.includes(file)) {
      record.outside.push(file);
      await writeRecord(store, "prompts", name, record);
    }
    return [];
  }

  /** A call that changes a file again would hide that someone else has changed it since the last one. */
  async #noteOthersEdits({ workspace, name, record, times }: Recording, reach: Reach): Promise<void> {
    const { store } = workspace;
    const changed: [BytePath, ctimeMs: number][] = [];
    this.#noteTime();
    if (reach !== "any") for (const path of reach) changed.push([path, statIn(store, path)?.ctimeMs ?? 0]);
    else if (this.#pauseMs > Math.max(LONG_PAUSE_MS, this.#lookMs / LOOK_SHARE)) {
      for (const { path, entry, stats } of await findChanges(store, { ...workspace, midPrompt: true }))
        if (stats && hasContent(entry?.[1])) changed.push([path, stats.ctimeMs]);
      this.#noteTime();
      this.#pauseMs = 0;
    }
    if (changed.length === 0) return;
    // Another call of the same batch may have made one of these changes just now.
    times.flush();
    const isOthers = changedByOthers(recordPath(store, "prompts", name, "times"), record.started);
    const others = changed.filter(([path, ctimeMs]) => isOthers(path, ctimeMs) && !record.unsure.includes(path));
    if (others.length === 0) return;
    record.unsure = [...record.unsure, ...others.map(([path]) => path)];
    await writeRecord(store, "prompts", name, record);
  }

  finish(ctx: ExtensionContext): Promise<void> {
    return this.#enqueue(ctx, async () => {
      const recording = this.#recording;
      this.#calls.clear();
      this.#noteTime();
      this.#recording = undefined;
      this.#hasTried = false;
      this.#isPaused = false;
      this.#pauseMs = 0;
      if (!recording) return;
      const { workspace, name, record } = recording;
      const { store } = workspace;
      await withStore(store, async () => {
        const { tree, bytes } = await finishRecord(workspace, name, record);
        this.#storedBytes += bytes;
        if (!isPruneDue(store) && this.#storedBytes < CHECK_SIZE_AFTER_BYTES) return;
        this.#storedBytes = 0;
        await prune(store, tree).catch((error) => ctx.ui.notify(`/undo: ${printable(explain(error))}`, "warning"));
      });
      await pruneOtherStores(store);
    });
  }
}
