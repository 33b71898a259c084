// The log on disk: one file for each version of each package, so that none can push out another's rows.
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { digest } from "@pi-market/core/base/digest";
import { codeOf, tryOrUndefined } from "@pi-market/core/base/errors";
import { tryLock } from "@pi-market/core/base/file-lock";
import { isRecord } from "@pi-market/core/base/record";
import type { PackageVersion } from "@pi-market/core/capabilities/activity";
import { KINDS, type PackageRecord, type Row, withoutExpired, withRows } from "./records.ts";

export const MAX_FILES = 200;
/** Holds the time of the latest use in a file that had to make way. */
const EVICTED = "evicted";

/** Format 1. A later one takes a numbered folder within it, so that this release neither reads nor replaces its files. */
export const activityFolder = (agentDir: string): string => join(agentDir, "activity");
const fileOf = ({ name, version }: PackageVersion): string => `${digest([name, version ?? ""]).slice(0, 32)}.json`;
const filesIn = (folder: string): string[] => readdirSync(folder).filter((name) => name.endsWith(".json"));

const isText = (value: unknown): boolean => typeof value === "string";
const isTime = (value: unknown): boolean => isText(value) && !Number.isNaN(Date.parse(value as string));
const isTally = (data: unknown): boolean =>
  isRecord(data) && typeof data.count === "number" && isTime(data.first) && isTime(data.last);
const isRow = (row: Row): boolean =>
  isTally(row) &&
  KINDS.includes(row.kind) &&
  [row.name, row.target, row.project, row.use ?? "", row.voidGrant ?? ""].every(isText);

/** Nothing for a file that is missing or damaged. It is checked without a schema, whose library a start does not load. */
function readFile(path: string): PackageRecord | undefined {
  return tryOrUndefined(() => {
    const record: PackageRecord = JSON.parse(readFileSync(path, "utf8"));
    const { name, version = "", rows, dropped } = record;
    const isWhole = isText(name) && isText(version) && rows.every(isRow) && Object.values(dropped).every(isTally);
    return isWhole ? withoutExpired(record, Date.now()) : undefined;
  });
}

export const readRecord = (agentDir: string, of: PackageVersion): PackageRecord | undefined =>
  readFile(join(activityFolder(agentDir), fileOf(of)));

/** Only the holder of the lock writes, so one temporary name does, and killed writers leave one such file at most. */
function replace(folder: string, name: string, text: string): void {
  writeFileSync(join(folder, "next.tmp"), text, { mode: 0o600 });
  renameSync(join(folder, "next.tmp"), join(folder, name));
}

function makeRoom(folder: string): void {
  const names = filesIn(folder);
  if (names.length < MAX_FILES) return;
  const files = names.map((name) => ({ name, time: statSync(join(folder, name)).mtime }));
  for (const { name, time } of files.sort((a, b) => +a.time - +b.time).slice(0, 1 - MAX_FILES)) {
    replace(folder, EVICTED, time.toISOString());
    rmSync(join(folder, name));
  }
}

/** False where another process is writing. It is synchronous, since a refusal is often the last thing that a run does. */
export function addRows(agentDir: string, of: PackageVersion, rows: Iterable<Row>): boolean {
  const folder = activityFolder(agentDir);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const release = tryLock(join(folder, "log"));
  if (!release) return false;
  try {
    const exists = existsSync(join(folder, fileOf(of)));
    if (!exists) makeRoom(folder);
    const damaged = exists ? new Date().toISOString() : undefined;
    const record = readRecord(agentDir, of) ?? { name: of.name, version: of.version, rows: [], dropped: {}, damaged };
    replace(folder, fileOf(of), JSON.stringify(withRows(record, rows)));
    return true;
  } finally {
    release();
  }
}

export interface ActivityLog {
  records: PackageRecord[];
  /** The paths of files that cannot be read. */
  unreadable: string[];
  /** Whole records whose last use was up to this time have made way for newer ones. */
  evictedUntil?: string;
  /** Set where nothing can be added to the log, which is then also how a sandbox hides it. */
  unwritable?: string;
}

function isUnwritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return false;
  } catch (error) {
    return codeOf(error) !== "ENOENT";
  }
}

export function readLog(agentDir: string): ActivityLog {
  const folder = activityFolder(agentDir);
  const names = existsSync(folder) ? tryOrUndefined(() => filesIn(folder)) : [];
  const files = (names ?? []).map((name) => ({ path: join(folder, name), record: readFile(join(folder, name)) }));
  const evicted = tryOrUndefined(() => readFileSync(join(folder, EVICTED), "utf8"));
  return {
    records: files.flatMap(({ record }) => record ?? []),
    unreadable: names
      ? files.filter(({ path, record }) => !record && existsSync(path)).map(({ path }) => path)
      : [folder],
    unwritable: isUnwritable(existsSync(folder) ? folder : agentDir) ? folder : undefined,
    evictedUntil: isTime(evicted) ? evicted : undefined,
  };
}
