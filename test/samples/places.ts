import { join, resolve } from "node:path";
import { digest } from "../../packages/core/src/base/digest.ts";
import { CHECKOUT } from "../support/user.ts";

/** What differs between the machine that wrote a sample and the one that opens it. */
export interface Places {
  /** Holds `home` and `project`. */
  root: string;
  checkout: string;
  mcpUrl: string;
  issuerUrl: string;
  signInUrl: string;
}

export const NOWHERE: Places = {
  root: "/sample/user",
  checkout: "/sample/pi",
  mcpUrl: "https://mcp.example/mcp",
  issuerUrl: "https://issuer.example/",
  signInUrl: "https://sign-in.example",
};

export const SAMPLES = join(CHECKOUT, "test/samples");
/** Ends the name of a file that is no text, and is kept in this encoding. */
export const BASE64 = ".base64";
export const HERE = resolve(CHECKOUT);

/** Each way in which a place shows in the name or the text of a file. */
const spellings = ({ root, checkout, mcpUrl, issuerUrl, signInUrl }: Places): string[] => [
  digest(`${root}/project/.pi`).slice(0, 40),
  digest(`${root}/project/.git`).slice(0, 32),
  digest(`${root}/project\0`).slice(0, 20),
  digest(`${root}/home/.pi/agent/caller.json`.toLowerCase()).slice(0, 32),
  digest(mcpUrl),
  digest({ url: mcpUrl }),
  root,
  root.slice(1).replaceAll("/", "-"),
  checkout,
  new URL(mcpUrl).origin,
  new URL(issuerUrl).origin,
  signInUrl,
];

export function relocate(files: Record<string, string>, from: Places, to: Places): Record<string, string> {
  const wanted = spellings(to);
  const move = (text: string) => spellings(from).reduce((moved, old, at) => moved.replaceAll(old, wanted[at]!), text);
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [move(path), move(text)]));
}
