import type { Settings } from "./settings-schema.ts";

/** Set in a confined process, which cannot read the user's consent, and so asks the agent which settings are in force. */
export const effectiveSettings: { read?(): Settings } = {};
