import { join } from "node:path";
import { messageOf } from "@pi-market/core/base/errors";
import { isInside, resolveUserPath } from "@pi-market/core/base/paths";
import { CONFIG_DIR_NAME, getAgentDir } from "@pi-market/core/config/locations";
import { readSkill } from "@pi-market/core/prompt/documents";
import { describeSkills, type Skill } from "@pi-market/core/prompt/skills";
import { documentsIn } from "@pi-market/core/resources/discover";
import { pathType } from "@pi-market/core/resources/folder";
import type { SourceInfo } from "@pi-market/core/resources/types";

interface LoadedSkills {
  skills: Skill[];
  diagnostics: { type: "warning" | "collision"; message: string; path: string }[];
}

function skillsAt(root: string, source: string): LoadedSkills {
  const found: LoadedSkills = { skills: [], diagnostics: [] };
  const scope = source === "user" || source === "project" ? source : "temporary";
  const isLocal = scope !== "temporary" || source === "path";
  for (const path of pathType(root) === "file" ? [root] : documentsIn("skills", root, true)) {
    const sourceInfo: SourceInfo = {
      path,
      source: isLocal ? "local" : source,
      scope,
      origin: "top-level",
      baseDir: join(path, ".."),
    };
    try {
      const skill = readSkill(sourceInfo);
      if (skill) found.skills.push(skill);
    } catch (error) {
      found.diagnostics.push({ type: "warning", message: messageOf(error), path });
    }
  }
  return found;
}

/** Only reads files, as the caller itself could. A session takes a project's skills through the trust gate. */
export function loadSkillsFromDir({ dir, source }: { dir: string; source: string }): LoadedSkills {
  return skillsAt(dir, source);
}

/** Of two with one name, the first is kept. */
export function loadSkills(options: {
  cwd: string;
  agentDir?: string;
  skillPaths?: string[];
  includeDefaults?: boolean;
}): LoadedSkills {
  const { cwd, agentDir = getAgentDir(), skillPaths = [], includeDefaults } = options;
  const defaults = Object.entries({ user: join(agentDir, "skills"), project: join(cwd, CONFIG_DIR_NAME, "skills") });
  const named = skillPaths.map((path) => resolveUserPath(cwd, path));
  const sourceOf = (path: string): string => defaults.find(([, folder]) => isInside(folder, path))?.[0] ?? "path";
  const roots = [...(includeDefaults ? defaults.map(([, folder]) => folder) : []), ...named];
  const found = roots.map((root) => skillsAt(root, sourceOf(root)));
  const diagnostics = found.flatMap((each) => each.diagnostics);
  for (const path of named)
    if (!pathType(path)) diagnostics.push({ type: "warning", message: `${path} does not exist`, path });
  const byName = new Map<string, Skill>();
  for (const skill of found.flatMap((each) => each.skills)) {
    const { name, filePath: path } = skill;
    const first = byName.get(name) ?? skill;
    byName.set(name, first);
    if (first.filePath !== path)
      diagnostics.push({ type: "collision", message: `${first.filePath} is also the skill "${name}"`, path });
  }
  return { skills: [...byName.values()], diagnostics };
}

/** Starts with a blank line, since callers add it to a prompt as it is. */
export function formatSkillsForPrompt(skills: readonly Skill[], readingTool = "read"): string {
  const list = describeSkills(skills, readingTool === "indirect" ? "a tool that reads files" : readingTool);
  return list && `\n\n${list}`;
}
