import type { Report } from "../base/diagnostic.ts";
import { errorDiagnostic } from "../base/errors.ts";
import { invokeSkill, type Skill } from "../prompt/skills.ts";
import { fillSkill, fillTemplate, type PromptTemplate } from "../prompt/templates.ts";
import type { Resources, SourceInfo } from "../resources/types.ts";

// It brings in the YAML parser, which a run with no skills or templates need not load.
const documents = () => import("../prompt/documents.ts");

/** A session's skills, prompt templates and theme files. */
export class LoadedResources {
  readonly skills = new Map<string, Skill>();
  readonly templates = new Map<string, PromptTemplate>();
  readonly themes: SourceInfo[] = [];
  readonly #report: Report;

  constructor(
    report: Report,
    { skills = [], templates = [] }: { skills?: Skill[]; templates?: PromptTemplate[] } = {},
  ) {
    this.#report = report;
    for (const skill of skills) this.skills.set(skill.name, skill);
    for (const template of templates) this.templates.set(template.name, template);
  }

  /** A file that cannot be read is reported and left out. Of two with one name, the later wins. */
  async add({ skills, prompts, themes }: Pick<Resources, "skills" | "prompts" | "themes">): Promise<void> {
    this.themes.push(...themes);
    if (skills.length + prompts.length === 0) return;
    const { readSkill, readTemplate } = await documents();
    for (const source of skills) this.#register("skill", this.skills, () => readSkill(source, this.#report));
    for (const source of prompts)
      this.#register("prompt template", this.templates, () => readTemplate(source, this.#report));
  }

  #register<T extends Skill | PromptTemplate>(kind: string, byName: Map<string, T>, read: () => T | undefined): void {
    try {
      const item = read();
      if (!item) return;
      const existing = byName.get(item.name);
      // A project's own taking the place of the user's is what was meant.
      if (existing && existing.filePath !== item.filePath && existing.sourceInfo.scope === item.sourceInfo.scope) {
        const message = `${existing.filePath} and ${item.filePath} are both the ${kind} "${item.name}"; the second is used`;
        this.#report({ level: "warning", message, hint: "Rename one of them." });
      }
      byName.set(item.name, item);
    } catch (thrown) {
      this.#report(errorDiagnostic(thrown, "warning", `Skipped a ${kind}: `));
    }
  }

  /** The prompt that `/name args` stands for, where a skill or a template has that name. */
  async expand(name: string, args: string): Promise<string | undefined> {
    const skill = name.startsWith("skill:") ? this.skills.get(name.slice("skill:".length)) : undefined;
    if (skill) {
      const body = skill.body ?? (await documents()).readDocument(skill.filePath).body;
      return invokeSkill(skill, fillSkill(body, args.trimEnd()), args.trimEnd());
    }
    const template = this.templates.get(name);
    return template && fillTemplate(template.content, args);
  }
}
