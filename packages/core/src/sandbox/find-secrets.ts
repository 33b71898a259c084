import { readdirSync, statSync } from "node:fs";
import { basename, dirname, sep } from "node:path";
import { PiError, tryOrUndefined } from "../base/errors.ts";
import { INSTALLED_CODE, isSecretName } from "../capabilities/secret-path.ts";
import { accessAt, type FileRule, ruleAt } from "./file-rules.ts";

const MAX_FOLDERS = 300_000;
/** Some file systems keep times no finer, so a later change could leave a folder's time as it is. */
const CLOCK_STEP_MS = 2000;
const SYSTEM = /^\/(proc|sys|dev|nix|snap|lib\w*|s?bin|usr\/(lib\w*|s?bin|share|include))$/;
/** What lies in a `.pi` while pi saves its lock file. It holds no secret, and a mask for what has gone fails a launch. */
const WHILE_SAVING = /^(settings\.json\.writers|\.pi-.+\.tmp)$/;

export interface Secret {
  path: string;
  isFolder: boolean;
}

interface Listing {
  changed: number;
  folders: string[];
  /** The entries whose names could make them secret. */
  suspects: Secret[];
}

/** Kept for all sandboxes, so that a second search only asks each folder for its time. */
const listings = new Map<string, Listing>();

function list(folder: string): Listing | undefined {
  const changed = statSync(folder).ctimeMs;
  const known = listings.get(folder);
  if (known?.changed === changed) return known;
  const listing: Listing = { changed, folders: [], suspects: [] };
  const [parent, start] = [basename(folder), folder === sep ? sep : folder + sep];
  const [inGit, inPi] = [start.includes("/.git/"), start.includes("/.pi/")];
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const { name } = entry;
    if (parent === ".pi" && WHILE_SAVING.test(name)) continue;
    const isFolder = entry.isDirectory();
    if (isFolder) {
      const isSkipped = INSTALLED_CODE.includes(name) || (inGit && /^(objects|refs|logs|lfs)$/.test(name));
      if (isSkipped || SYSTEM.test(start + name)) continue;
      listing.folders.push(start + name);
    } else if (!entry.isFile()) continue;
    if (inPi || (inGit && name === "config") || isSecretName(parent, name))
      listing.suspects.push({ path: start + name, isFolder });
  }
  if (Date.now() - changed > CLOCK_STEP_MS) listings.set(folder, listing);
  return listing;
}

/**
 * The secret files and folders inside what `rules` show, nearest the top first. With a `budget` it looks in so many
 * folders, beginning with those in `first`.
 */
export function findSecrets(rules: readonly FileRule[], quick?: { budget: number; first: string[] }): Secret[] {
  const isBroad = (path: string): boolean => accessAt(rules, path) !== "none" && !!ruleAt(rules, path)?.secretsBelow;
  const folders = new Set([...rules.map(({ path }) => path), ...(quick?.first ?? [])].filter(isBroad));
  const closed = new Set(rules.flatMap(({ path, secretsBelow }) => (secretsBelow ? [] : path)));
  const secrets: Secret[] = [];
  let searched = 0;
  for (const folder of folders) {
    if (++searched > (quick?.budget ?? MAX_FOLDERS)) {
      if (quick) break;
      const message = `pi cannot search more than ${MAX_FOLDERS} folders for secret files, and stopped in ${dirname(folder)}`;
      throw new PiError("LIMIT_EXCEEDED", message, "Grant the package a narrower folder.");
    }
    const listing = tryOrUndefined(() => list(folder));
    for (const suspect of listing?.suspects ?? []) {
      // A folder named `.env` is Python's, and its files are not secret.
      const within = suspect.isFolder ? `${suspect.path}/a.txt` : suspect.path;
      if (closed.has(suspect.path) || [suspect.path, within].some((path) => accessAt(rules, path) !== "none")) continue;
      secrets.push(suspect);
      closed.add(suspect.path);
    }
    for (const each of listing?.folders ?? []) if (!closed.has(each)) folders.add(each);
  }
  return secrets;
}

/** A secret in the folder `from` that the rules would show once that is named `to`. */
export function uncoveredByMove(rules: readonly FileRule[], from: string, to: string): string | undefined {
  const rule = ruleAt(rules, from);
  const isOpen = (path: string, isFolder: boolean): boolean =>
    accessAt(rules, isFolder ? `${path}/a.txt` : path) !== "none";
  return findSecrets(rule ? [{ ...rule, path: from }] : []).find(
    ({ path, isFolder }) => !isOpen(path, isFolder) && isOpen(to + path.slice(from.length), isFolder),
  )?.path;
}
