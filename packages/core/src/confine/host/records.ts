import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { digest } from "../../base/digest.ts";
import { replaceFile } from "../../base/files.ts";
import { checkShape } from "../../base/shape.ts";
import { VERSION } from "../../base/version.ts";
import { grantedVariables } from "../sandbox/environment.ts";
import type { Confinement } from "../setup.ts";
import type { Registration } from "./stand-ins.ts";

/** It is read at every start. */
const MAX_RECORD = 4 * 1024 * 1024;

const RecordSchema = Type.Array(
  Type.Object({
    method: Type.String({ pattern: "^(on|events\\.on|register\\w+)$" }),
    args: Type.Array(Type.Unknown()),
  }),
);

/** What a package's factory registered when it last ran, so that its process need not start until it is used. */
export interface Recording {
  read(): Registration[] | undefined;
  /** With nothing, the factory does more than register, and has to run at each start. */
  write(registrations: Registration[] | undefined): Promise<void>;
}

/** Only a tree in the store is known not to have changed. */
export function recordingOf({ source, locations }: Confinement): Recording | undefined {
  const { tree, capabilities, sourceInfo } = source;
  if (!tree) return undefined;
  // An install records while the tree is still being staged elsewhere.
  const entries = source.entries.map((entry) => entry.slice(sourceInfo.baseDir?.length));
  const variables = grantedVariables(capabilities);
  // A path that is closed to it from one working folder may be granted from another.
  const folder = capabilities.some((each) => /^(read|write):/.test(each)) ? locations.cwd : undefined;
  const key = digest([VERSION, tree, entries, capabilities, variables, folder]);
  const path = join(locations.agentDir, "cache", "registrations", `${key.slice(0, 40)}.json`);
  const secrets = Object.entries(variables).flatMap(
    ([name, value]) => (/KEY|TOKEN|SECRET|PASS|CRED|AUTH/i.test(name) && value) || [],
  );

  function read(): Registration[] | undefined {
    try {
      return checkShape(RecordSchema, JSON.parse(readFileSync(path, "utf8")), path);
    } catch {
      // It is a cache: the factory runs instead.
      return undefined;
    }
  }
  return {
    read,
    async write(registrations) {
      const text = JSON.stringify(registrations);
      try {
        if (
          !text ||
          text.length > MAX_RECORD ||
          secrets.some((secret) => text.includes(JSON.stringify(secret).slice(1, -1)))
        )
          rmSync(path, { force: true });
        else if (text !== JSON.stringify(read())) await replaceFile(path, text, 0o600);
      } catch {
        // A read-only agent folder costs only time.
      }
    },
  };
}
