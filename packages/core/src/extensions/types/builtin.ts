import type { AgentMessage } from "../../agent/types.ts";
import type { Model, ThinkingLevel } from "../../ai/types.ts";
import type { Diagnostic, Report } from "../../base/diagnostic.ts";
import type { Use } from "../../capabilities/activity.ts";
import type { CapabilityPrompt } from "../../capabilities/capability-prompt.ts";
import type { Locations, Scope } from "../../config/locations.ts";
import type { Settings } from "../../config/settings-schema.ts";
import type { SystemLayer } from "../../config/system-policy.ts";
import type { ModelKeys } from "../../models/key-variables.ts";
import type { RunInlineProgram } from "../../resources/plugin.ts";
import type { LoadedPlugin } from "../../resources/types.ts";
import type {
  ActivitySource,
  CreateSandbox,
  ListedSandbox,
  SandboxGrant,
  SandboxState,
} from "../../sandbox/program-sandbox-types.ts";
import type { DeclaredItem, ListTrustItems, TrustedItem } from "../../trust/declared.ts";
import type { ExtensionAPI, ExtensionFactory } from "./api.ts";
import type { CommandRow, Flag } from "./command-row.ts";
import type { ListedServer, PackageLaunch, PackageToOpen, ServerFiles, ServerPolicy } from "./server-files.ts";

/** An extension that ships with pi. Every start reads this, so its module imports only types, and code by `import()`. */
export interface Builtin {
  /** Settings call it `builtin:NAME`. */
  name: string;
  summary: string;
  onByDefault: boolean;
  /** Left out of `pi list`. */
  hidden?: boolean;
  /** It holds the model back. So `--no-extensions` leaves it on, and a child agent has it where its parent does. */
  isGuard?: boolean;
  /** A system policy that has this key keeps it on, whatever the user says. */
  keptOnBy?: "sandbox";
  /** Where this says no, a session does without it. */
  isNeeded?(plugins: readonly LoadedPlugin[]): boolean;
  /** An extension that registers this slash command takes its place. */
  yieldsTo?: string;
  /** Its subcommands of `pi`, which work while it is off. */
  commands?(flags: SharedFlags): BuiltinCommandRow[];
  /** Its files in a scope. Where one exists and it is off, pi says once how to switch it on. */
  files?(locations: Locations, scope: "user" | "project"): string[];
  load(): Promise<{ default(pi: ExtensionAPI, host: BuiltinSessionHost): void | Promise<void> }>;
  /** Finishes what a killed pi left undone, before any command and before a project is read. Also while it is off. */
  recover?(agentDir: string, report: Report): Promise<void>;
  trustItems?: ListTrustItems;
  /** What it does on this machine, in a line of `pi doctor`. */
  describe?(locations: Locations, settings: Settings): Promise<string>;
  /** Its servers, whose packages pi locks. */
  servers?(): Promise<ServerFiles<EntryChange>>;
  /** The sandboxes that it would make here, each named `NAME:…`, for `pi grant` and `pi doctor`. */
  sandboxes?(host: BuiltinCommandHost, options: { global?: boolean }): Promise<ListedSandbox[]>;
  /** What is wrong with its files, for `pi doctor`. */
  diagnose?(host: BuiltinHost): Promise<Diagnostic[]>;
}

/** Flags that read the same in every command. `idleYes` is the `--yes` of one that changes something and asks nothing. */
export type SharedFlags = Record<"yes" | "idleYes" | "json", Flag>;

/** `load` gives the command, which is a `Run` with the host before its arguments. */
export interface BuiltinCommandRow extends Omit<CommandRow, "subcommands" | "load"> {
  subcommands?: BuiltinCommandRow[];
  load?(): Promise<(host: BuiltinCommandHost, args: string[], options: never) => Promise<number | undefined>>;
}

/** What a built-in extension gets beside `pi`, for changes that the user asks of it. */
export interface BuiltinHost {
  locations: Locations;
  /** The same for each project that bears on the working folder, from the outermost to the nearest. */
  projects(): BuiltinHost[];
  /**
   * Changes one of a scope's JSON files, under the scope's lock, and keeps its comments. `edit` gets `undefined` for a
   * missing file. `pi rollback` does not undo it.
   */
  editFile(scope: Scope, path: string, edit: (data: unknown) => unknown): Promise<void>;
  /** The recorded answer to this very content. */
  answerTo(item: DeclaredItem): "yes" | "no" | undefined;
  /** Records a yes, for a change that the user made through pi. */
  agreeTo(items: DeclaredItem[]): Promise<void>;
  /** The digest of what the lock pins for a server's package, if it pins anything. */
  lockedDigest(server: PackageToOpen): string | undefined;
  /** How to run a server's package from the store. One that is not locked yet is locked, and a missing one fetched. */
  openPackage(server: PackageToOpen, report?: Report): Promise<PackageLaunch>;
  /** The administrator's files, as of now. */
  systemPolicy(): SystemLayer[];
  /** Nothing where there is no policy. */
  readServerPolicy(): Promise<ServerPolicy | undefined>;
  providerKey(provider: string): Promise<string | undefined>;
  /** What would hold a sandbox's programs. It starts nothing. */
  inspectSandbox(grant: SandboxGrant): Promise<SandboxState>;
  /** Adds to `pi activity` what no sandbox of its own reports. */
  logActivity(source: ActivitySource, use: Use): void;
  /** The variables that `auth.json` holds for a provider. */
  storedVariables(provider: string): Record<string, string>;
  /** Keeps a provider's address among them. A key that was stored for another address is dropped. */
  storeAddress(provider: string, variable: string, url: string): Promise<void>;
  /** Whether a text holds a model key that is written in the agent folder. */
  holdsStoredKey(text: string): boolean;
}

export interface ChildAgentOptions {
  /** What its built-ins get as `agentType`. */
  type: string;
  prompt: string;
  /** No other tool exists for it. */
  tools: string[];
  /** Both are the parent's by default. */
  model?: Model;
  thinkingLevel?: ThinkingLevel;
  signal?: AbortSignal;
  /** Loads in the child, to instruct, hold and watch it. */
  extension?: ExtensionFactory;
}

/** What it gets in a session. */
export interface BuiltinSessionHost extends BuiltinHost {
  /** Those that may run here, the user's first. */
  plugins: readonly LoadedPlugin[];
  /** The extension is off, and runs for the sake of those alone. */
  onlyPlugins?: boolean;
  /** Those of the agent that the user started. They are `locations` itself, unless this is a child agent. */
  rootLocations: Locations;
  /** Set where `ctx.ui.notify` reaches nobody unless `ctx.hasUI`, as in the SDK. */
  report?: Report;
  /** Set in a child that `runAgent` started. */
  agentType?: string;
  /** Puts a question of pi's own to the user, who for a child agent is its parent's. Nothing where there is nobody. */
  ask(prompt: CapabilityPrompt, signal: AbortSignal): Promise<{ label?: string } | undefined>;
  /** Of every provider, those of extensions and of parents too. */
  modelKeys(): Promise<ModelKeys>;
  /** The real paths of pi itself, and of the user's own extensions and linked packages outside the agent folder. */
  globalCode(): Promise<string[]>;
  /** The files of the skills that the model may be told of. */
  skillFiles(): string[];
  /** What `/skill:NAME` would send, if the model may use such a skill. */
  skillText(name: string): Promise<string | undefined>;
  /** Runs a child agent to its end, with this session's extensions and plugins, and gives its conversation. */
  runAgent(options: ChildAgentOptions): Promise<AgentMessage[]>;
  /** Puts a folder last on the PATH of the model's `bash`. */
  appendToPath(folder: string): void;
  /** Gives the output of the inline programs in plugins' commands and skills. */
  runInlinePrograms(run: RunInlineProgram): void;
}

/** A change to entries in an extension's JSON files, such as the servers in `mcp.json`. */
export interface EntryChange<Item = DeclaredItem> {
  paths: string[];
  /** Gives a file's new data. It gets `undefined` for a missing file. */
  edit(data: unknown, path: string): unknown;
  /** The keys that lead to each entry in a file's data. A rollback puts back whole entries, and nothing else. */
  entriesIn(data: unknown, path: string): string[][];
  /** What the user agrees to by asking for the change. */
  agreed?: Item[];
  /** The servers that it writes, whose packages are locked with it. */
  servers?: ListedServer[];
  /** Also switches the extension on in that scope. */
  switchOn?: boolean;
}

/** What its subcommands get. They run with no session, and also while it is off. */
export interface BuiltinCommandHost extends BuiltinHost {
  report: Report;
  /** Shows the step that long work has reached, until the next one or any other output. */
  progress(message: string): void;
  /** Writes lines to stdout, as they are. */
  print(...lines: string[]): void;
  /** The same for prose, which a terminal gets broken between words. */
  printWrapped(text: string): void;
  printJson(value: unknown): void;
  /** As `pi.createSandbox`, with nobody to ask. The command closes it. */
  createSandbox: CreateSandbox;
  /** The user's for `--global`, else the project's. Throws where there is no project. */
  scopeFor(options: { global?: boolean }): Promise<Scope>;
  /** Whether it is on here, its trusted items even while it is off, and the `httpProxy` setting. It asks nobody. */
  readWorkspace(options: {
    global?: boolean;
  }): Promise<{ on: boolean; trusted: TrustedItem[]; plugins: LoadedPlugin[]; proxy?: string }>;
  /** Makes one change that `pi rollback` can undo. `switchedOn` is false where the extension was on already. */
  changeEntries(scope: Scope, change: EntryChange): Promise<{ switchedOn: boolean }>;
  /** Shows the consent screen, and returns only if the user agrees. It records nothing. */
  confirm(heading: string, items: DeclaredItem[], options: { yes?: boolean }): Promise<void>;
}
