import { withoutPasswords } from "./settings-view.ts";

/** A repository's configuration without the passwords in its addresses, its extra headers and its credential helpers. */
export const gitConfigView = (text: string): string =>
  text
    .split("\n")
    .filter((line) => !/^\s*(extraheader|helper|[\w-]*(password|pass|token|secret))\s*=/i.test(line))
    .map((line) => (line.includes("://") ? withoutPasswords(line) : line))
    .join("\n");
