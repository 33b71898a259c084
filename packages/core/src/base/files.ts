import { readFileSync, statSync } from "node:fs";
import { open, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Report } from "./diagnostic.ts";
import { codeOf, PiError, toPiError } from "./errors.ts";
import { makeFolder } from "./folders.ts";
import { temporaryBeside } from "./leftovers.ts";
import { realTarget } from "./real-target.ts";
import { decodeText, invalidTextError, invalidTextWarning, isValidText, NOT_TEXT, REPLACEMENT } from "./text.ts";

/** Far above any settings file, manifest, lock or prompt. */
const MAX_FILE_BYTES = 32 * 1024 * 1024;

/**
 * A small file's bytes, or `undefined` where there is none. A repository can link such a file to a device or a pipe,
 * and reading that would never end.
 */
export function readBytes(path: string): Buffer | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile()) throw new PiError("FILE_ACCESS", `${path} is not a regular file`, "Replace it with a file.");
    if (stats.size > MAX_FILE_BYTES) {
      throw new PiError("LIMIT_EXCEEDED", `${path} is larger than 32 MB`, "Check that it is the file you meant.");
    }
    return readFileSync(path);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/**
 * A small file's text, or `undefined` where there is none. For a file that the model will read, pass `report`, which
 * hears of bytes that cannot be decoded. `name` is what the warning calls it.
 */
export function readText(path: string, report?: Report, name = path): string | undefined {
  const bytes = readBytes(path);
  if (!bytes) return undefined;
  const text = decodeText(bytes);
  if (report && text.includes("\0")) {
    throw new PiError("FILE_INVALID", `${path} ${NOT_TEXT}`, "Save it as UTF-8.");
  }
  if (report && !isValidText(bytes)) report(invalidTextWarning(name, bytes));
  return text;
}

/** What `parse` makes of a small file's text. Bytes that cannot be decoded may stand in a comment, and not in a value. */
export function readData(path: string, parse: (text: string, path: string) => unknown): unknown {
  const bytes = readBytes(path);
  if (!bytes) return undefined;
  const text = decodeText(bytes);
  if (text.includes("\0")) throw new PiError("FILE_SYNTAX", `${path} ${NOT_TEXT}`, "Save it as UTF-8.");
  const data = parse(text, path);
  if (!isValidText(bytes) && JSON.stringify(data)?.includes(REPLACEMENT)) throw invalidTextError(path, bytes);
  return data;
}

/** Runs `save` once the file's folder is there. A failure names `path`, where the system names another file or none. */
export async function saveFile(path: string, save: () => Promise<void>): Promise<void> {
  try {
    makeFolder(dirname(path));
    await save();
  } catch (cause) {
    const { code, message, hint } = toPiError(cause);
    if (code !== "FILE_ACCESS") throw cause;
    throw new PiError(code, `Cannot save ${path}: ${message.replace(/, \w+( '.*')?$/, "")}`, hint, { cause });
  }
}

/**
 * Writes beside `target` and renames, so that a reader or a crash finds the old content or the new.
 * write-file-atomic would do this, but takes the short write of a full disk for success.
 */
async function writeAtomically(
  target: string,
  content: string | Uint8Array | Iterable<string>,
  mode?: number,
): Promise<void> {
  const temporary = temporaryBeside(target);
  const file = await open(temporary, "wx", mode === undefined ? 0o666 : 0o600);
  try {
    try {
      await writeFile(file, content);
      if (mode !== undefined) await file.chmod(mode);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(temporary, target);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
}

/** Replaces one of pi's own files in one step. A symbolic link to it stays, and so does its mode unless one is given. */
export function replaceFile(
  path: string,
  content: string | Uint8Array | Iterable<string>,
  mode?: number,
): Promise<void> {
  return saveFile(path, () =>
    writeAtomically(realTarget(path), content, mode ?? statSync(path, { throwIfNoEntry: false })?.mode),
  );
}
