/** A cloud's format is its model maker's, at another address and with other credentials. */
const BASE_FORMATS = new Map([
  ["azure-openai-responses", "openai-responses"],
  ["google-vertex", "google-generative-ai"],
  ["anthropic-vertex", "anthropic-messages"],
]);

/** The format whose requests and replies `api` has. */
export const baseFormat = (api: string): string => BASE_FORMATS.get(api) ?? api;
