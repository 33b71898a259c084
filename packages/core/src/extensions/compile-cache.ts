import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { TransformOptions, TransformResult } from "jiti";
import { verifyChecksum, withChecksum } from "../base/checksum.ts";

type Transform = (input: TransformOptions) => TransformResult;

/**
 * Keeps compiled output under the content of its source and the compiler's version. jiti's own cache would hide the output
 * from us, and writes in place, where a second pi can read half of it. A cache that cannot be used only costs time.
 */
export function cached(transform: Transform, folder: string, compiler: string): Transform {
  return (input) => {
    const { source, filename, ...options } = input;
    // Only `import.meta` brings the path into the output, so what an install compiled while staging serves the store too.
    const place = /\bimport\s*\.\s*meta\b/.test(source) ? filename : "";
    // The file starts with all of its input. Comparing that is exact, and quicker than loading a hash function.
    const given = Buffer.from(`${JSON.stringify([compiler, options, place, source.length])}\n${source}`);
    const file = join(folder, `${crc32(given).toString(16)}-${given.length}`);
    try {
      const kept = verifyChecksum(readFileSync(file));
      if (kept?.subarray(0, given.length).equals(given)) return { code: kept.toString("utf8", given.length) };
    } catch {}
    const result = transform(input);
    if (result.error) return result;
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      const entry = withChecksum(Buffer.concat([given, Buffer.from(result.code)]));
      writeFileSync(`${file}.${process.pid}`, entry, { mode: 0o600 });
      renameSync(`${file}.${process.pid}`, file);
    } catch {}
    return result;
  };
}
