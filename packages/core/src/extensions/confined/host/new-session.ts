import fs from "node:fs";
import { resolve } from "node:path";
import { systemError, tryOrUndefined } from "../../../base/errors.ts";
import { recordOf } from "../../../base/record.ts";
import { deny } from "../../../capabilities/denial.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";

const MAX_BYTES = 256 * 1024 * 1024;

/** Copies the open file `draft` to a new session file. The process never holds that file, so it cannot change it later. */
export function saveNewSession({ name, locations }: Sandbox, path: string, draft: number): void {
  const { size } = fs.fstatSync(draft);
  if (size > MAX_BYTES) throw systemError("EFBIG");
  const bytes = Buffer.alloc(size);
  fs.readSync(draft, bytes, 0, size, 0);
  const end = bytes.indexOf("\n");
  const { type, cwd } = recordOf(tryOrUndefined(() => JSON.parse(bytes.toString("utf8", 0, end < 0 ? size : end))));
  // To resume a session is to open the folder that it names.
  if (type !== "session" || typeof cwd !== "string" || cwd !== resolve(locations.cwd))
    throw deny({ name, capability: "full", use: `saving ${path}, which is no session of this working folder` });
  fs.writeFileSync(path, bytes, { flag: "wx", mode: 0o600 });
}
