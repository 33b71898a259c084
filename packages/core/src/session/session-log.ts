import { randomUUID } from "node:crypto";
import type { AgentMessage } from "../agent/types.ts";
import type { Content, Usage } from "../ai/types.ts";
import { PiError } from "../base/errors.ts";
import { modelOf, projection, type RecordedChoices, type SessionContext, type SessionProjection } from "./context.ts";
import type { ContextEditEntry, EntryDraft, LabelEntry, SessionEntry, SessionTreeNode, UsageEntry } from "./entries.ts";
import { EntryTree, MOVE } from "./entry-tree.ts";
import type { SystemMessage } from "./messages.ts";
import { contextMessages, entriesInContext } from "./projection.ts";
import { mergeSystemMessages } from "./system-messages.ts";

/** An append-only tree of entries, and the leaf at which the conversation goes on. It knows nothing of files. */
export abstract class SessionLog {
  #tree = new EntryTree();
  readonly #labels = new Map<string, LabelEntry>();
  #leafId: string | null = null;
  #name: string | undefined;

  /** Called before an entry joins the tree. Where it throws, the log is as it was. */
  protected abstract save(entry: SessionEntry): void;

  protected setTree(tree: EntryTree): void {
    this.#tree = tree;
    this.#leafId = tree.leaf()?.id ?? null;
    this.#name = undefined;
    this.#labels.clear();
    for (const entry of tree.ofKind(["label", "session_info"])) this.#note(entry);
  }

  #note(entry: SessionEntry): void {
    if (entry.type === "label") this.#labels.set(entry.targetId, entry);
    if (entry.type === "session_info") this.#name = entry.name || undefined;
  }

  #newId(): string {
    let id = randomUUID().slice(0, 8);
    while (this.#tree.has(id)) id = randomUUID().slice(0, 8);
    return id;
  }

  /** Adds an entry below the leaf, or below `parentId`, and makes it the leaf. */
  append(draft: EntryDraft, parentId: string | null = this.#leafId): SessionEntry {
    const id = this.#newId();
    const place = { type: draft.type, id, parentId, timestamp: new Date().toISOString() };
    const entry = { ...place, ...draft, ...place } as SessionEntry;
    if (entry.type === "label" || entry.type === "context_edit") this.requireEntry(entry.targetId);
    if (entry.type === "compaction") {
      entry.firstKeptEntryId ||= id;
      entry.systemMessage ??= this.getSystemMessage();
    }
    this.adopt(entry);
    return entry;
  }

  /** @internal Adds an entry that has its id and place already, and makes it the leaf. */
  adopt(entry: SessionEntry): void {
    this.save(entry);
    this.#tree.add(entry);
    this.#note(entry);
    this.#leafId = entry.id;
  }

  appendMessage(message: AgentMessage): string {
    if (message.role !== "custom") return this.append({ type: "message", message }).id;
    return this.appendCustomMessageEntry(message.customType, message.content, message.display, message.details);
  }

  appendCustomMessageEntry(type: string, content: string | Content[], display: boolean, details?: unknown): string {
    return this.append({ type: "custom_message", customType: type, content, display, details }).id;
  }

  appendCustomEntry(customType: string, data?: unknown): string {
    return this.append({ type: "custom", customType, data }).id;
  }

  appendModelChange(provider: string, modelId: string): string {
    return this.append({ type: "model_change", provider, modelId }).id;
  }

  appendThinkingLevelChange(thinkingLevel: string): string {
    return this.append({ type: "thinking_level_change", thinkingLevel }).id;
  }

  appendUsage(kind: string, provider: string, model: string, usage: Usage, note?: string): UsageEntry {
    return this.append({ type: "usage", kind, provider, model, usage, note }) as UsageEntry;
  }

  appendCompaction(
    summary: string,
    firstKeptEntryId: string | null,
    tokensBefore: number,
    details?: unknown,
    fromHook?: boolean,
    usage?: Usage,
  ): string {
    const kept = { firstKeptEntryId: firstKeptEntryId ?? "", tokensBefore };
    return this.append({ type: "compaction", summary, ...kept, details, fromHook, usage }).id;
  }

  appendSessionInfo(name: string): string {
    return this.append({ type: "session_info", name: name.replace(/\s+/g, " ").trim() }).id;
  }

  appendContextEdit(targetId: string, replacement: ContextEditEntry["replacement"]): string {
    return this.append({ type: "context_edit", targetId, replacement }).id;
  }

  appendLabelChange(targetId: string, label: string | undefined): string {
    return this.append({ type: "label", targetId, label }).id;
  }

  /** Moves the leaf, and saves that, so that the session reopens there. */
  moveTo(leafId: string | null): void {
    if (leafId === this.#leafId) return;
    if (leafId !== null) this.requireEntry(leafId);
    const place = { id: this.#newId(), parentId: leafId, timestamp: new Date().toISOString() };
    // With `customType` before `id`, the index of a large file parses this line at once.
    const move = { type: "custom", customType: MOVE, ...place } as const;
    this.save(move);
    this.#tree.add(move);
    this.#leafId = leafId;
  }

  /** Moves the leaf in this object alone. The next entry starts a branch there. */
  branch(fromId: string): void {
    this.#leafId = this.requireEntry(fromId).id;
  }

  resetLeaf(): void {
    this.#leafId = null;
  }

  branchWithSummary(at: string | null, summary: string, details?: unknown, fromHook?: boolean, usage?: Usage): string {
    if (at !== null) this.requireEntry(at);
    const fromId = this.#leafId ?? "root";
    return this.append({ type: "branch_summary", fromId, summary, details, fromHook, usage }, at).id;
  }

  requireEntry(id: string): SessionEntry {
    const entry = this.#tree.get(id);
    if (entry) return entry;
    throw new PiError("SESSION_STATE", `The session has no entry ${id}`, "Use the id of one of its entries.");
  }

  getSessionName(): string | undefined {
    return this.#name;
  }

  getLeafId(): string | null {
    return this.#leafId;
  }

  getLeafEntry(): SessionEntry | undefined {
    return this.#tree.get(this.#leafId);
  }

  getEntry(id: string): SessionEntry | undefined {
    return this.#tree.get(id);
  }

  getLabel(id: string): string | undefined {
    return this.#labels.get(id)?.label || undefined;
  }

  /** Every entry of every branch, oldest first. */
  getEntries(): SessionEntry[] {
    return this.#tree.all();
  }

  /** On any branch. Unlike `getEntries`, it leaves the rest of a large file unread. */
  entriesOfKind(kinds: readonly string[]): SessionEntry[] {
    return [...this.#tree.ofKind(kinds)];
  }

  getEntryCount(): number {
    return this.getEntries().length;
  }

  getChildren(parentId: string): SessionEntry[] {
    return this.getEntries().filter((entry) => entry.parentId === parentId);
  }

  /** The path from the root to an entry, by default the leaf. This reads all of it: see `getContextBranch`. */
  getBranch(fromId: string | null = this.#leafId): SessionEntry[] {
    return [...this.#tree.upwards(fromId)].reverse();
  }

  /** The end of the current branch, from the first entry that the latest compaction kept. */
  getContextBranch(): SessionEntry[] {
    return this.#tree.contextBranch(this.#leafId);
  }

  /** The latest entry on this branch of one of these types, or message of one of these roles. */
  findLatest(...kinds: string[]): SessionEntry | undefined {
    return this.#tree.upwards(this.#leafId, kinds).next().value;
  }

  getTree(): SessionTreeNode[] {
    const roots: SessionTreeNode[] = [];
    const nodes = new Map<string | null, SessionTreeNode>();
    for (const entry of this.getEntries()) {
      const label = this.getLabel(entry.id);
      const node = { entry, children: [], label, labelTimestamp: label && this.#labels.get(entry.id)?.timestamp };
      (nodes.get(entry.parentId)?.children ?? roots).push(node);
      nodes.set(entry.id, node);
    }
    return roots;
  }

  getRecordedChoices(): RecordedChoices {
    const level = this.findLatest("thinking_level_change");
    return {
      model: modelOf(this.findLatest("model_change", "assistant")),
      thinkingLevel: level?.type === "thinking_level_change" ? level.thinkingLevel : undefined,
    };
  }

  /** The prompt and tools that this branch records, as one message. */
  getSystemMessage(): SystemMessage | undefined {
    const messages: AgentMessage[] = [];
    for (const entry of this.#tree.upwards(this.#leafId, ["system", "compaction"])) {
      if (entry.type === "message") messages.push(entry.message);
      if (entry.type !== "compaction" || !entry.systemMessage) continue;
      messages.push(entry.systemMessage);
      break;
    }
    return messages.length > 0 ? mergeSystemMessages(messages.reverse()) : undefined;
  }

  buildContextEntries(): SessionEntry[] {
    return entriesInContext(this.getContextBranch());
  }

  buildSessionProjection(): SessionProjection {
    return projection(this.getContextBranch(), this.getRecordedChoices());
  }

  buildSessionContext(): SessionContext {
    const { messages, model, thinkingLevel } = this.buildSessionProjection();
    return { messages, model, thinkingLevel };
  }

  /** What the model would be sent now. */
  getContextMessages(): AgentMessage[] {
    return contextMessages(this.getContextBranch());
  }
}
