import { statSync } from "node:fs";
import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { tryOrUndefined } from "@pi-market/core/base/errors";
import { readText } from "@pi-market/core/base/files";
import { resolveUserPath } from "@pi-market/core/base/paths";
import { findLocations } from "@pi-market/core/config/locations";
import { agentsLink } from "@pi-market/core/extensions/confined/agents-link";
import type { InlineExtension } from "@pi-market/core/extensions/types/api";
import type { Skill } from "@pi-market/core/prompt/skills";
import type { PromptTemplate } from "@pi-market/core/prompt/templates";
import { type ContextFile, readContextFiles } from "@pi-market/core/resources/context-files";
import { type ExtensionSource, RESOURCE_KINDS } from "@pi-market/core/resources/types";
import { hostInline } from "@pi-market/core/runtime/load-order";
import { LoadedResources } from "@pi-market/core/runtime/loaded-resources";
import type { RunChoices } from "@pi-market/core/runtime/options";
import type { Session } from "@pi-market/core/runtime/session";
import { holdTrees } from "@pi-market/registry/store/running";
import { type ChildRole, childRole } from "../host/children/child.ts";
import type { Discovery } from "../host/session/confined-children/service.ts";
import { findParent } from "../host/session/find-parent.ts";
import { type OpenOptions, openWorkspace } from "../host/trust/gate.ts";
import { createExtensionRuntime, type LoadExtensionsResult, listExtension } from "./extension-list.ts";

type Skills = { skills: Skill[]; diagnostics: Diagnostic[] };
type Prompts = { prompts: PromptTemplate[]; diagnostics: Diagnostic[] };
type AgentsFiles = { agentsFiles: ContextFile[] };

/** Supplies what a session tells the model. With a loader of the program's own, pi discovers nothing. */
export interface ResourceLoader {
  getSkills(): Skills;
  getPrompts(): Prompts;
  getAgentsFiles(): AgentsFiles;
  getSystemPrompt(): string | undefined;
  getAppendSystemPrompt(): string[];
}

export interface ResourceLoaderOptions {
  cwd?: string;
  agentDir?: string;
  approve?: boolean;
  extensionFactories?: InlineExtension[];
  additionalExtensionPaths?: string[];
  additionalSkillPaths?: string[];
  additionalPromptTemplatePaths?: string[];
  noExtensions?: boolean;
  noSkills?: boolean;
  noPromptTemplates?: boolean;
  noContextFiles?: boolean;
  /** Text, or the path of a file. So is each of `appendSystemPrompt`. */
  systemPrompt?: string;
  appendSystemPrompt?: string[];
  /** Leaves extensions out, or changes their order. */
  extensionsOverride?(found: LoadExtensionsResult): LoadExtensionsResult;
  skillsOverride?(found: Skills): Skills;
  promptsOverride?(found: Prompts): Prompts;
  agentsFilesOverride?(found: AgentsFiles): AgentsFiles;
  systemPromptOverride?(found: string | undefined): string | undefined;
  appendSystemPromptOverride?(found: string[]): string[];
}

/** pi's own discovery, through the trust gate, with a say in the result. */
export class DefaultResourceLoader implements ResourceLoader {
  readonly options: ResourceLoaderOptions;
  #skills: Skills = { skills: [], diagnostics: [] };
  #prompts: Prompts = { prompts: [], diagnostics: [] };
  #agentsFiles: AgentsFiles = { agentsFiles: [] };
  #systemPrompt: string | undefined;
  #appended: string[] = [];
  #systemPromptPath: string | undefined;
  #appendedPaths: string[] = [];
  #extensions: LoadExtensionsResult = { extensions: [], errors: [], runtime: createExtensionRuntime() };
  /** Whether it has read its files. Extensions never share a module between sessions, whatever this says. */
  loaded = false;

  constructor(options: ResourceLoaderOptions = {}) {
    this.options = options;
  }

  async reload(): Promise<void> {
    if (agentsLink()) return this.#reloadConfined();
    const { cwd, agentDir, approve, extensionFactories = [] } = this.options;
    const locations = findLocations(cwd, agentDir);
    const parent = await findParent();
    const child = parent && childRole({ parent, inheritance: await parent.inherit() });
    await this.readFor({ locations, approve }, child);
    const own = { ...gateOf(this), approve, restore: false };
    const gate = { ...(child?.gate(own) ?? own), locations, withoutModules: true, report: () => {} };
    const { resources } = await openWorkspace(gate);
    const inline = extensionFactories.map((each, at) => hostInline(each, at).source);
    this.arrange([...resources.extensions, ...inline], () => undefined);
  }

  /** @internal Puts a session's extensions through `extensionsOverride`. pi's own stay, and come first. */
  arrange(sources: ExtensionSource[], current: () => Session | undefined): ExtensionSource[] {
    const { extensionsOverride, extensionFactories = [] } = this.options;
    const given = extensionFactories.map((each, at) => hostInline(each, at).source.name);
    const isListed = ({ name, entries }: ExtensionSource): boolean => entries.length > 0 || given.includes(name);
    const listed = sources.filter(isListed);
    const found = { ...this.#extensions, extensions: listed.map((source) => listExtension(source, current)) };
    this.#extensions = extensionsOverride?.(found) ?? found;
    const kept = this.#extensions.extensions.flatMap(({ path }) =>
      listed.filter((each) => each.sourceInfo.path === path),
    );
    const isBuiltin = ({ sourceInfo }: ExtensionSource): boolean => sourceInfo.source === "builtin";
    const others = sources.filter((each) => !isListed(each));
    return [...others.filter(isBuiltin), ...new Set(kept), ...others.filter((each) => !isBuiltin(each))];
  }

  /** @internal Reads under a session's consent, and in its folders where the loader names none. */
  async readFor(
    { locations: around, approve, ask }: Pick<OpenOptions, "locations" | "approve" | "ask">,
    child?: ChildRole,
  ): Promise<RunChoices> {
    const { options } = this;
    const diagnostics: Diagnostic[] = [];
    const report = (diagnostic: Diagnostic): void => void diagnostics.push(diagnostic);
    const locations = findLocations(options.cwd ?? around.cwd, options.agentDir ?? around.agentDir);
    const off = { extensions: true, themes: true, skills: options.noSkills, prompts: options.noPromptTemplates };
    const explicit = { skills: options.additionalSkillPaths, prompts: options.additionalPromptTemplatePaths };
    const inherited = child?.origin.inheritance.trust;
    const disabled = RESOURCE_KINDS.filter((kind) => off[kind]);
    const { resources } = await openWorkspace({ explicit, disabled, locations, approve, ask, inherited, report });
    holdTrees(locations.agentDir, resources);
    const loaded = new LoadedResources(report);
    await loaded.add(resources);
    const contextFiles = options.noContextFiles ? [] : await readContextFiles(locations, report);
    const { systemPromptFile: systemPrompt, appendSystemPromptFiles: appendSystemPrompt = [] } = resources;
    const found = { skills: [...loaded.skills.values()], templates: [...loaded.templates.values()], contextFiles };
    this.#take({ ...found, systemPrompt, appendSystemPrompt }, locations.cwd, diagnostics);
    const flags = Object.fromEntries(this.#extensions.runtime.flagValues);
    // Taken at once, since another session may share this loader.
    return { ...choicesOf(this), flags, nestedContextFiles: !options.noContextFiles && !options.agentsFilesOverride };
  }

  /** Puts what was found through the options. Each prompt is text, or the path of a file. */
  #take(found: Omit<Discovery, "extensions">, cwd: string, diagnostics: Diagnostic[]): void {
    const { options } = this;
    const fileAt = (given: string): string[] => {
      const path = resolveUserPath(cwd, given);
      return given && tryOrUndefined(() => statSync(path).isFile()) ? [path] : [];
    };
    const textOf = (given: string): string => fileAt(given).map((path) => readText(path)?.trim() ?? "")[0] ?? given;
    const { systemPrompt = found.systemPrompt, appendSystemPrompt = found.appendSystemPrompt } = options;
    const through = <T>(override: ((found: T) => T) | undefined, found: T): T => (override ? override(found) : found);

    this.#skills = through(options.skillsOverride, { skills: found.skills, diagnostics });
    this.#prompts = through(options.promptsOverride, { prompts: found.templates, diagnostics });
    this.#agentsFiles = through(options.agentsFilesOverride, { agentsFiles: found.contextFiles });
    this.#systemPrompt = through(options.systemPromptOverride, systemPrompt && textOf(systemPrompt));
    this.#appended = through(options.appendSystemPromptOverride, appendSystemPrompt.map(textOf));
    [this.#systemPromptPath] = fileAt(systemPrompt ?? "");
    this.#appendedPaths = appendSystemPrompt.flatMap(fileAt);
    this.loaded = true;
  }

  /** In a confined process it finds what the parent runs with, and what its options name. */
  async #reloadConfined(): Promise<void> {
    const { cwd = ".", extensionsOverride } = this.options;
    const diagnostics: Diagnostic[] = [];
    const { discover } = await import("./confined/discover.ts");
    const { extensions, ...found } = await discover(this.options, (each) => void diagnostics.push(each));
    this.#take(found, cwd, diagnostics);
    const listed = { ...this.#extensions, extensions };
    this.#extensions = extensionsOverride?.(listed) ?? listed;
  }

  getExtensions(): LoadExtensionsResult {
    return this.#extensions;
  }

  getSkills(): Skills {
    return this.#skills;
  }

  getPrompts(): Prompts {
    return this.#prompts;
  }

  getAgentsFiles(): AgentsFiles {
    return this.#agentsFiles;
  }

  getSystemPrompt(): string | undefined {
    return this.#systemPrompt;
  }

  getAppendSystemPrompt(): string[] {
    return this.#appended;
  }

  getSystemPromptSource(): { path: string } | undefined {
    return this.#systemPromptPath ? { path: this.#systemPromptPath } : undefined;
  }

  getAppendSystemPromptSources(): { path: string }[] {
    return this.#appendedPaths.map((path) => ({ path }));
  }
}

/** @internal What is left for the session itself to discover: with a loader, at most the extensions. */
export function gateOf(loader: ResourceLoader | undefined): Pick<OpenOptions, "explicit" | "disabled"> {
  if (!loader) return {};
  const options: ResourceLoaderOptions =
    loader instanceof DefaultResourceLoader ? loader.options : { noExtensions: true };
  return {
    explicit: { extensions: options.additionalExtensionPaths },
    disabled: RESOURCE_KINDS.filter((kind) => kind !== "extensions" || options.noExtensions),
  };
}

export function choicesOf(loader: ResourceLoader): RunChoices {
  return {
    systemPrompt: loader.getSystemPrompt() ?? "",
    appendSystemPrompt: loader.getAppendSystemPrompt(),
    contextFiles: loader.getAgentsFiles().agentsFiles,
    skills: loader.getSkills().skills,
    templates: loader.getPrompts().prompts,
  };
}
