// Advisories and deprecations of what is in use, as one warning, for where a whole audit would take too long.
import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { namesUpTo, printableLine } from "@pi-market/core/base/printable";
import { checkTrees } from "@pi-market/registry/audit/check-trees";
import type { Finding } from "@pi-market/registry/audit/finding";
import { worstFirst } from "@pi-market/registry/npm/advisory";
import type { InstallContext } from "@pi-market/registry/operations/context";
import { labelOf } from "@pi-market/registry/store/components";
import { readSubjects } from "./subjects.ts";

type HeldFinding = Finding & { holder: string };

export const MAX_NAMED = 3;
const MAX_TITLE = 160;

function describe(finding: HeldFinding): string {
  const { kind, severity, title, path, server, holder } = finding;
  const subject = printableLine(labelOf(finding) + (path.length > 1 || server ? `, in ${holder},` : ""));
  if (kind === "unpublished") return `${subject} is no longer in its registry`;
  const fault = kind === "advisory" ? `has an advisory (${severity})` : "is deprecated";
  return `${subject} ${fault}: ${printableLine(title, MAX_TITLE)}`;
}

function warningOf(findings: HeldFinding[]): Diagnostic | undefined {
  if (findings.length === 0) return undefined;
  const lines = worstFirst(findings).map(describe);
  const list = namesUpTo(lines, MAX_NAMED, "\n- ");
  const message = lines.length === 1 ? list : `${lines.length} findings in what is installed:\n- ${list}`;
  return { level: "warning", message, hint: "`pi audit` has the details, and the command that mends each." };
}

/** It prints nothing and asks the user nothing, so it leaves out what lacks their consent. */
export async function quickAudit(given: InstallContext) {
  const context = { ...given, report() {}, progress() {}, askAboutNpmrc: undefined };
  const subjects = (await readSubjects(context)).subjects.filter(({ isAgreed, isEnabled }) => isAgreed && isEnabled);
  const audits = await checkTrees(
    { ...context, isQuick: true },
    subjects.flatMap(({ trees }) => trees),
  );
  const findings = audits.flatMap(({ tree, findings }) => {
    const holder = subjects.find(({ trees }) => trees.includes(tree))?.name ?? "";
    // The start itself says what policy refuses.
    return findings.filter(({ kind }) => kind !== "policy").map((each) => ({ ...each, holder }));
  });
  return { subjects, findings, gaps: audits.flatMap(({ unchecked }) => unchecked), warning: warningOf(findings) };
}
