import { fileURLToPath } from "node:url";

/** A path in the running pi's package. It is counted from the built files, which all lie in one folder. */
export const pathInInstallation = (path: string): string => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
