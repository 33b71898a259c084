import { isDeepStrictEqual } from "node:util";
import { deepCopy } from "../base/copy.ts";
import { readText } from "../base/files.ts";
import { buildSystemPrompt, promptSections, type SystemPromptOptions } from "../prompt/system-prompt.ts";
import type { ContextFile } from "../resources/context-files.ts";
import type { Session } from "./session.ts";
import type { SessionTool, Toolset } from "./toolset.ts";

/** A session's system prompt: its files and flags, what handlers changed for this run, and the tools active now. */
export class SessionPrompt {
  readonly #base: SystemPromptOptions;
  readonly #tools: Toolset;
  readonly #authoringGuide: string | undefined;
  #run: SystemPromptOptions | undefined;
  #selectedAtStart: string[] = [];

  constructor(
    { workspace, options, tools, resources }: Pick<Session, "workspace" | "options" | "tools" | "resources">,
    contextFiles: ContextFile[],
  ) {
    const { systemPromptFile, appendSystemPromptFiles } = workspace.resources;
    const { systemPrompt, appendSystemPrompt } = options.choices;
    const read = (path: string | undefined): string | undefined =>
      path && readText(path, options.report)?.replaceAll("\r\n", "\n").trim();
    this.#tools = tools;
    this.#authoringGuide = options.authoringGuide;
    this.#base = {
      customPrompt: systemPrompt ?? read(systemPromptFile),
      appendSystemPrompt: (appendSystemPrompt ?? appendSystemPromptFiles?.map(read) ?? []).join("\n\n"),
      contextFiles,
      cwd: workspace.locations.cwd,
      get skills() {
        return [...resources.skills.values()];
      },
      selectedTools: [],
      toolSnippets: {},
      toolGuidelines: {},
      promptGuidelines: [],
      sections: {},
    };
  }

  get options(): SystemPromptOptions {
    return this.#optionsFor(this.#tools.active(), this.#editedSelection());
  }

  #optionsFor(active: SessionTool[], selected?: string[]): SystemPromptOptions {
    const options = this.#run ?? this.#base;
    const snippets = active.map(({ name, promptSnippet = "" }) => [name, promptSnippet]);
    const guidelines = active.map(({ name, promptGuidelines = [] }) => [name, promptGuidelines]);
    return {
      ...options,
      selectedTools: selected ?? active.map(({ name }) => name),
      toolSnippets: { ...Object.fromEntries(snippets), ...options.toolSnippets },
      toolGuidelines: { ...Object.fromEntries(guidelines), ...options.toolGuidelines },
    };
  }

  get text(): string {
    return buildSystemPrompt(this.options, this.#authoringGuide);
  }

  get sections(): Record<string, string> {
    return promptSections(this.options, this.#authoringGuide);
  }

  /** As they would be if these tools were the active ones. */
  sectionsWith(tools: SessionTool[]): Record<string, string> {
    return promptSections(this.#optionsFor(tools), this.#authoringGuide);
  }

  /** What a handler has put in the place of the whole prompt, for this run. */
  get forced(): string | undefined {
    return this.#run?.forceSystemPrompt;
  }

  /** Makes `text` the whole prompt, from the next run on. */
  replace(text: string): void {
    this.#base.forceSystemPrompt = text;
  }

  #editedSelection(): string[] | undefined {
    const selected = this.#run?.selectedTools;
    return isDeepStrictEqual(selected, this.#selectedAtStart) ? undefined : selected;
  }

  /** Lets `edit` change the prompt until `endRun`. Editing `selectedTools` switches tools. */
  async beginRun<T>(edit: (options: SystemPromptOptions) => Promise<T>): Promise<T> {
    const run = deepCopy(this.options);
    this.#run = run;
    this.#selectedAtStart = [...run.selectedTools];
    const result = await edit(run);
    const selected = this.#editedSelection();
    if (selected) this.#tools.setActive(selected);
    this.#selectedAtStart = run.selectedTools;
    return result;
  }

  endRun(): void {
    this.#run = undefined;
  }
}
