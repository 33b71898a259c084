import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { ImageContent, ThinkingLevel } from "@pi-market/core/ai/types";
import { deferred } from "@pi-market/core/base/async";
import { PiError } from "@pi-market/core/base/errors";
import { tryParseJson } from "@pi-market/core/base/json-text";
import { isRecord } from "@pi-market/core/base/record";
import type { QueueMode } from "@pi-market/core/runtime/queues";
import { pathInInstallation } from "../../host/installation.ts";
import { readLines } from "../../io/read-lines.ts";

type Fields = Record<string, unknown>;

interface Options {
  /** By default this pi. */
  cliPath?: string;
  cwd?: string;
  env?: Record<string, string>;
  provider?: string;
  model?: string;
  args?: string[];
}

const STOP_MS = 5000;

/** Runs `pi --mode rpc`, with a method for each command of docs/rpc.md. */
export class RpcClient {
  readonly #options: Options;
  readonly #listeners = new Set<(event: Fields) => void>();
  readonly #waiting = new Map<unknown, (response: Fields) => void>();
  #child: ChildProcessWithoutNullStreams | undefined;
  /** Rejects once the process has ended and all of its records are read. */
  #ended: Promise<never> | undefined;
  #stderr = "";
  #count = 0;

  constructor(options: Options = {}) {
    this.#options = options;
  }

  /** Resolves when it answers. */
  async start(): Promise<void> {
    if (this.#child) throw new PiError("SESSION_STATE", "The client is already started", "Call stop first.");
    const {
      cliPath = pathInInstallation("packages/cli/bin/pi.js"),
      cwd,
      env,
      provider,
      model,
      args = [],
    } = this.#options;
    const choice = [...(provider ? ["--provider", provider] : []), ...(model ? ["--model", model] : [])];
    const child = spawn(process.execPath, [cliPath, "--mode", "rpc", ...choice, ...args], {
      cwd,
      env: { ...process.env, ...env },
    });
    this.#child = child;
    // A write fails only where the process has ended, and `#ended` says why.
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#stderr += text;
    });
    this.#ended = Promise.all([once(child, "close"), this.#read(child)]).then(([[code, signal]]) => {
      throw new PiError(
        "SESSION_STATE",
        `pi ended with ${signal ?? `code ${code}`}`,
        this.#stderr.trim() || "Start it again.",
      );
    });
    await this.getState();
  }

  async stop(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    child?.kill("SIGTERM");
    const timer = setTimeout(() => child?.kill("SIGKILL"), STOP_MS);
    await this.#ended?.catch(() => {});
    clearTimeout(timer);
  }

  onEvent(listener: (event: Fields) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  getStderr = (): string => this.#stderr;

  prompt = (message: string, images?: ImageContent[], streamingBehavior?: "steer" | "followUp") =>
    this.#send("prompt", { message, images, streamingBehavior }, "disposition");
  steer = (message: string, images?: ImageContent[]) => this.#send("steer", { message, images }, "disposition");
  followUp = (message: string, images?: ImageContent[]) => this.#send("follow_up", { message, images }, "disposition");
  abort = () => this.#send("abort");
  clearQueue = () => this.#send("clear_queue");
  newSession = (parentSession?: string) => this.#send("new_session", { parentSession });
  getState = () => this.#send("get_state");
  setModel = (provider: string, modelId: string) => this.#send("set_model", { provider, modelId });
  cycleModel = () => this.#send("cycle_model");
  getAvailableModels = () => this.#send("get_available_models", {}, "models");
  setThinkingLevel = (level: ThinkingLevel) => this.#send("set_thinking_level", { level });
  cycleThinkingLevel = () => this.#send("cycle_thinking_level");
  getAvailableThinkingLevels = () => this.#send("get_available_thinking_levels", {}, "levels");
  setSteeringMode = (mode: QueueMode) => this.#send("set_steering_mode", { mode });
  setFollowUpMode = (mode: QueueMode) => this.#send("set_follow_up_mode", { mode });
  compact = (customInstructions?: string) => this.#send("compact", { customInstructions });
  setAutoCompaction = (enabled: boolean) => this.#send("set_auto_compaction", { enabled });
  setAutoRetry = (enabled: boolean) => this.#send("set_auto_retry", { enabled });
  abortRetry = () => this.#send("abort_retry");
  bash = (command: string) => this.#send("bash", { command });
  abortBash = () => this.#send("abort_bash");
  getSessionStats = () => this.#send("get_session_stats");
  exportHtml = (outputPath?: string) => this.#send("export_html", { outputPath });
  switchSession = (sessionPath: string) => this.#send("switch_session", { sessionPath });
  fork = (entryId: string) => this.#send("fork", { entryId });
  clone = () => this.#send("clone");
  getForkMessages = () => this.#send("get_fork_messages", {}, "messages");
  getEntries = (since?: string) => this.#send("get_entries", { since });
  getTree = () => this.#send("get_tree");
  getLastAssistantText = () => this.#send("get_last_assistant_text", {}, "text");
  setSessionName = (name: string) => this.#send("set_session_name", { name });
  getMessages = () => this.#send("get_messages", {}, "messages");
  getCommands = () => this.#send("get_commands", {}, "commands");

  /** The events from now until a run has settled. */
  collectEvents(timeoutMs = 60_000): Promise<Fields[]> {
    return this.#collect(timeoutMs);
  }

  async waitForIdle(timeoutMs = 60_000): Promise<void> {
    await this.#collect(timeoutMs);
  }

  promptAndWait(message: string, images?: ImageContent[], timeoutMs = 60_000): Promise<Fields[]> {
    return this.#collect(timeoutMs, async () => (await this.prompt(message, images)) !== "handled");
  }

  /** `startRun` resolves to false where no run follows. */
  async #collect(timeoutMs: number, startRun = async () => true): Promise<Fields[]> {
    const events: Fields[] = [];
    const isSettled = deferred<boolean>();
    const unsubscribe = this.onEvent((event) => {
      events.push(event);
      if (event.type === "agent_settled") isSettled.resolve(true);
    });
    const timer = setTimeout(isSettled.resolve, timeoutMs, false);
    try {
      if (!(await startRun()) || (await this.#unlessEnded(isSettled.promise))) return events;
      throw new PiError("SESSION_STATE", `No run settled in ${timeoutMs} ms`, "Allow more time, or call abort.");
    } finally {
      clearTimeout(timer);
      unsubscribe();
    }
  }

  async #read({ stdout }: ChildProcessWithoutNullStreams): Promise<void> {
    for await (const line of readLines(stdout, Number.POSITIVE_INFINITY)) {
      const record = tryParseJson(line ?? "");
      if (!isRecord(record)) continue;
      if (record.type === "response") this.#waiting.get(record.id)?.(record);
      else for (const listener of [...this.#listeners]) listener(record);
    }
  }

  #unlessEnded<T>(work: Promise<T>): Promise<T> {
    if (!this.#child || !this.#ended)
      throw new PiError("SESSION_STATE", "The client is not started", "Call start first.");
    return Promise.race([work, this.#ended]);
  }

  /** Resolves to the response's data, or to its field `pick`. */
  async #send(type: string, fields: Fields = {}, pick?: string): Promise<unknown> {
    const id = `${++this.#count}`;
    const response = new Promise<Fields>((resolve) => this.#waiting.set(id, resolve));
    this.#child?.stdin.write(`${JSON.stringify({ id, type, ...fields })}\n`);
    const { success, data, error } = await this.#unlessEnded(response).finally(() => this.#waiting.delete(id));
    if (!success) throw new Error(String(error));
    return pick && isRecord(data) ? data[pick] : data;
  }
}
