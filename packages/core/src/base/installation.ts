import { basename } from "node:path";
import { ancestors } from "./paths.ts";

/**
 * The folder of all that pi runs. A package manager puts pi's dependencies beside it, so this is the outermost
 * `node_modules`. In a clone, whose source is a project, it is the built files.
 */
export const INSTALLATION: string =
  [...ancestors(import.meta.dirname)].findLast((folder) => basename(folder) === "node_modules") ?? import.meta.dirname;
