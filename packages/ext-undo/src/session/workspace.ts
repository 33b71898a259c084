import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import { type ExtensionContext, type Locations, messageOf, PiError, realTarget, tryOrUndefined } from "@pi-market/core";
import { type BytePath, parentOf, toBytePath } from "../disk/paths.ts";
import { isTooWide, rootsFor } from "../snapshot/root.ts";
import type { ScanOptions } from "../snapshot/scan.ts";
import { gitPath } from "../store/git.ts";
import { type Store, storeFor } from "../store/store.ts";

/** Where a session's snapshots are of, and where they go. */
export interface Workspace extends ScanOptions {
  store: Store;
  /** With those that earlier prompts may have used. */
  stores: Store[];
}

const thisProcess = randomUUID();
const unsaved = new Set<string>();

function removeAtExit({ dir }: Store): void {
  if (unsaved.size === 0)
    process.once("exit", () => {
      for (const each of unsaved) tryOrUndefined(() => rmSync(each, { recursive: true, force: true }));
    });
  unsaved.add(dir);
}

/** Where an absolute path really leads, from the root, or `undefined` where that is outside. */
export function pathFromRoot({ root }: Store, path: string): BytePath | undefined {
  const inside = relative(root, tryOrUndefined(() => realTarget(path)) ?? path);
  return isAbsolute(inside) || inside.split(sep)[0] === ".." ? undefined : toBytePath(inside.replaceAll(sep, "/"));
}

export function workspaceOf(locations: Locations, { sessionManager }: ExtensionContext): Workspace {
  const file = sessionManager.getSessionFile();
  const storeOf = (root: string): Store => storeFor(locations.agentDir, root, file ? "" : thisProcess);
  const [root, ...others] = rootsFor(locations);
  const store = storeOf(root);
  if (!file) removeAtExit(store);

  const agentDir = pathFromRoot(store, locations.agentDir);
  const session = file && pathFromRoot(store, file);
  const sessions = file && pathFromRoot(store, sessionManager.getSessionDir());
  const isSession = (path: BytePath): boolean =>
    path === session || (parentOf(path) === sessions && /(^|\/)\d{4}-[^/]*Z_[^/]+\.jsonl$/.test(path));
  const isOwn = (path: BytePath): boolean =>
    path === agentDir || (session !== undefined && isSession(path.replace(/\.writers$/, "")));
  return { store, stores: [store, ...others.map(storeOf)], isOwn };
}

/** Throws where it is plain without a look at the files that no snapshot can be taken. */
export function requireCoverable({ root }: Store): void {
  gitPath();
  if (isTooWide(root))
    throw new PiError("LIMIT_EXCEEDED", `${root} holds your whole home folder`, "Start pi in a project's folder.");
}

export const explain = (error: unknown): string =>
  error instanceof PiError ? `${error.message}. ${error.hint}` : messageOf(error);
