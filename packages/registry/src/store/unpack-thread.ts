// The program of an `Unpacker`'s threads.
import { serveCalls } from "@pi-market/core/base/thread";
import { unpack } from "./unpack.ts";

serveCalls((tarball: Uint8Array, dir: string, label: string) =>
  unpack(Buffer.from(tarball.buffer, tarball.byteOffset, tarball.length), dir, label),
);
