// The little that we use of npm's own libraries, which ship no types.

declare module "pacote" {
  const pacote: {
    manifest(spec: string, options: object): Promise<{ _signatures?: unknown[] }>;
  };
  export default pacote;
}

declare module "@npmcli/arborist" {
  export interface Node {
    /** The name that it is imported by. An alias makes it differ from `packageName`. */
    name: string;
    packageName: string;
    version: string;
    location: string;
    isRoot: boolean;
    optional: boolean;
    errors: Error[];
    edgesIn: Set<{ spec: string }>;
    package: { os?: unknown; cpu?: unknown; libc?: unknown };
    inventory: Map<string, Node>;
  }
  export default class Arborist {
    constructor(options: object);
    buildIdealTree(): Promise<Node>;
    loadActual(): Promise<Node>;
  }
}

declare module "npm-packlist" {
  export default function packlist(tree: import("@npmcli/arborist").Node): Promise<string[]>;
}

declare module "@npmcli/config" {
  export default class Config {
    constructor(options: object);
    load(): Promise<void>;
    isDefault(key: string): boolean;
    get(key: string): unknown;
    set(key: string, value: unknown, where: string): void;
    readonly flat: Record<string, unknown>;
  }
}

declare module "@npmcli/config/lib/definitions/index.js" {
  const definitions: object;
  export default definitions;
}

declare module "npm-install-checks/lib/current-env.js" {
  const currentEnv: { libc(os: string): string | null | undefined };
  export default currentEnv;
}

declare module "@npmcli/arborist/lib/release-age-exclude.js" {
  const exclusions: { isReleaseAgeExcluded(name: string, patterns: string[]): boolean };
  export default exclusions;
}

declare module "ini" {
  const ini: { parse(text: string): Record<string, unknown> };
  export default ini;
}

declare module "@npmcli/config/lib/env-replace.js" {
  export default function envReplace(text: string, env: NodeJS.ProcessEnv): string;
}

declare module "npm-registry-fetch" {
  export interface RegistryResponse {
    status: number;
    headers: { get(name: string): string | null };
    body: NodeJS.ReadableStream;
  }
  const fetch: {
    (url: string, options: object): Promise<RegistryResponse>;
    getAuth(url: string, options: object): { regKey?: string | false };
  };
  export default fetch;
}

declare module "@npmcli/agent" {
  const agents: { getAgent(url: URL, options: object): import("node:http").Agent };
  export default agents;
}

declare module "bin-links" {
  const binLinks: {
    (options: { path: string; pkg: object; top: boolean; global: boolean }): Promise<unknown>;
    resetSeen(): void;
  };
  export default binLinks;
}
