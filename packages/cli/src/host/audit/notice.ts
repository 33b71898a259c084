// What the terminal says, once a day, of what is installed.

import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { namesUpTo, printableLine } from "@pi-market/core/base/printable";
import type { InstallContext } from "@pi-market/registry/operations/context";
import type { Outdated } from "@pi-market/registry/operations/outdated";
import { tryParseSource } from "@pi-market/registry/sources/source";
import valid from "semver/functions/valid.js";
import { findAllOutdated } from "../locked-servers/update.ts";
import { commandFor } from "./commands.ts";
import { MAX_NAMED, quickAudit } from "./quick-audit.ts";

/** Whoever pins a version has said that they want no other. */
function updateOf({ name, source, current, wanted, heldBack }: Outdated) {
  const isPinned = valid(tryParseSource(source)?.selector) !== null;
  const beyond = isPinned ? undefined : heldBack.find(({ by }) => by === "range")?.version;
  const version = beyond ?? wanted;
  return version === current
    ? []
    : { text: printableLine(`${name} ${current} → ${version}`), isBeyond: Boolean(beyond) };
}

/** Asks nothing of the user, and so nothing about what lacks their consent. Undefined where a registry is out of reach. */
export async function noticesFor(context: InstallContext): Promise<Diagnostic[] | undefined> {
  const { subjects, findings, gaps, warning } = await quickAudit(context);
  const notices = warning ? [warning] : [];
  if (gaps.some(({ isWithheld }) => isWithheld)) return notices;
  // With no network, the listings fail too. A mirror that only refuses advisories still has its updates told.
  const isUnreached = ["advisories", "deprecations"].every((each) =>
    gaps.some(({ check, failed }) => failed && check === each),
  );
  if (isUnreached && !findings.some(({ kind }) => kind === "advisory")) return undefined;
  const { rows } = await findAllOutdated(context);
  const isInUse = ({ name }: Outdated) =>
    subjects.some((each) => name === each.name || name.startsWith(`${each.name}:`));
  const updates = rows.filter(isInUse).flatMap(updateOf);
  if (updates.length === 0) return notices;
  const command = commandFor(context, "update", ...(updates.some(({ isBeyond }) => isBeyond) ? ["--latest"] : []));
  const listed = namesUpTo(
    updates.map(({ text }) => text),
    MAX_NAMED,
  );
  return [
    ...notices,
    { level: "info", message: `Updates: ${listed}`, hint: `Run \`${command}\`, or use /extensions.` },
  ];
}
