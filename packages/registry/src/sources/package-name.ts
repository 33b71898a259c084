import { basename } from "node:path";
import type { Manifest } from "@pi-market/core/resources/manifest";
import valid from "semver/functions/valid.js";
import { isPackageName } from "./source.ts";

/** Outside a registry a package needs neither name nor version, so its place can stand in for them. */
export function nameAndVersion({ name = "", version }: Manifest, place: string): { name: string; version: string } {
  const fallback = basename(place).replace(/\.(?:tgz|tar|tar\.gz|[cm]?[jt]s)(?:\?.*)?$/i, "");
  return {
    name: isPackageName(name) ? name : fallback.replace(/^\.|[^\w.-]/g, "_") || "package",
    version: valid(version) ?? "0.0.0",
  };
}
