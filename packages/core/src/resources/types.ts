import type { Grant } from "../capabilities/grant.ts";
import type { ClaudeFile } from "./claude-folder.ts";
import type { ConfigOption, Configuration } from "./config-options.ts";
import type { Plugin, PluginCommand } from "./plugin.ts";

export const RESOURCE_KINDS = ["extensions", "skills", "prompts", "themes"] as const;
export type ResourceKind = (typeof RESOURCE_KINDS)[number];

/** Where a resource came from. Extensions see it on tools and commands. */
export interface SourceInfo {
  path: string;
  /** The package's source as settings spell it, or `local`, `cli`, `builtin` or `inline`. */
  source: string;
  scope: "user" | "project" | "temporary";
  origin: "package" | "top-level";
  baseDir?: string;
  /** Set where it comes from a project above the nearest. Its grants count from there. */
  projectRoot?: string;
  /** Set for a plugin's skill or command, with the values of the variables in its text. */
  part?: Omit<PluginCommand, "path" | "programs"> & { plugin: string; variables: Record<string, string> };
  /** Set for a skill or a command in a project's `.claude`. */
  claude?: ClaudeFile;
}

/** The code that runs under one set of capabilities: a package, or one loose extension. */
export interface ExtensionSource {
  /** What messages call it: the package's name, or a short path. */
  name: string;
  /** As locked. Absent for code that can be edited. */
  version?: string;
  /** Absolute paths of the modules that export a factory. */
  entries: string[];
  /** Normalised. `["full"]` where no manifest says less. */
  capabilities: string[];
  /** Its package declares nothing, so a use beyond those is asked about. */
  inferred?: boolean;
  /** A check loads it under another list than its manifest's, so a denial says nothing of what it declares. */
  isOnTrial?: boolean;
  /** Set where `--grant` has a part in those. */
  grant?: Grant;
  sourceInfo: SourceInfo;
  /** What it needs from its user. */
  config?: ConfigOption[];
  /** For a test or a check: these count instead of the stored values. */
  configuration?: Configuration;
  /** Absolute path of the module that lists its trust items. */
  trustModule?: string;
  /** Its name in the store, which changes whenever its files do. Absent for code that can be edited. */
  tree?: string;
}

/** A plugin that has consent to run, with its folders and what its programs may do. */
export interface LoadedPlugin
  extends Plugin,
    Pick<ExtensionSource, "capabilities" | "inferred" | "grant" | "sourceInfo"> {
  root: string;
  /** Its own folder, which exists and lasts through updates. */
  data: string;
  project: string;
  /** The values of `config`, defaults included. `../plugins/options.ts` puts them to use. */
  options: Configuration;
  /** The `pi configure` that sets them. */
  configureCommand: string;
  /** The values of those three, under every format's names for them. */
  variables: Record<string, string>;
  /** What `pi grant` calls it, and its origin, by which the user's answers are kept. */
  packageName: string;
  origin: string;
  packageVersion?: string;
  /** By server, what its lock entry pins. */
  pinned: Record<string, unknown>;
}

/** What a run may use, once trust is decided. Each list is in load order: user, project, command line. */
export interface Resources {
  extensions: ExtensionSource[];
  /** `path` is the skill's Markdown file. */
  skills: SourceInfo[];
  prompts: SourceInfo[];
  themes: SourceInfo[];
  /** For their hooks, agents and servers. Their skills and commands are in the lists above. */
  plugins?: LoadedPlugin[];
  /** The path of the `SYSTEM.md` in force. */
  systemPromptFile?: string;
  /** Each project's `APPEND_SYSTEM.md`, or else the user's. */
  appendSystemPromptFiles?: string[];
}
