// What an extension without `credentials` gets in place of a key. It is no secret, and opens nothing: a call is allowed
// by the capability of whoever makes it. Its words are for a user who meets it in a server's error.

const PLACEHOLDER_KEY = /pi-placeholder-needs-credentials-((?:[0-9a-f]{2})+)-key/;

export const placeholderKey = (provider: string): string =>
  `pi-placeholder-needs-credentials-${Buffer.from(provider).toString("hex")}-key`;

/** The provider whose placeholder `text` holds. */
export function providerOfPlaceholder(text: unknown): string | undefined {
  const [, hex] = (typeof text === "string" && PLACEHOLDER_KEY.exec(text)) || [];
  return hex && Buffer.from(hex, "hex").toString();
}
