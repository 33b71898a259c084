import { crc32 } from "node:zlib";

const checksumOf = (data: Buffer, seed: number): Buffer => Buffer.from(Uint32Array.of(crc32(data, seed)).buffer);

/** A cache entry: the data, and a checksum that starts from `seed`. */
export const withChecksum = (data: Buffer, seed = 0): Buffer => Buffer.concat([data, checksumOf(data, seed)]);

/** The data of an entry, or nothing where it is damaged or had another seed. */
export function verifyChecksum(entry: Buffer, seed = 0): Buffer | undefined {
  const data = entry.subarray(0, -4);
  return checksumOf(data, seed).equals(entry.subarray(-4)) ? data : undefined;
}
