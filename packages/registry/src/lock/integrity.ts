import { hash } from "node:crypto";

/** A tarball's checksum, as the lock holds it. */
export const integrityOf = (bytes: Buffer, algorithm = "sha512"): string =>
  `${algorithm}-${hash(algorithm, bytes, "base64")}`;

/** One of our own digests in the same form, for what has no tarball. */
export const digestAsIntegrity = (hex: string): string => `sha256-${Buffer.from(hex, "hex").toString("base64")}`;
