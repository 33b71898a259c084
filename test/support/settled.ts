import { join } from "node:path";
import { type Files, writeFiles } from "./scratch.ts";
import type { User } from "./user.ts";

const KEYS = "ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY EXA_API_KEY BRAVE_API_KEY GITHUB_TOKEN".split(" ");

/** Gives a user what a real one has, and a package may stumble on: keys, variables, a repository, and `files` at home. */
export function settleIn(user: User, files: Files = {}): void {
  Object.assign(user.env, Object.fromEntries(KEYS.map((key) => [key, "dummy"])), {
    USER: "ada",
    SHELL: "/bin/bash",
    TERM: "xterm-256color",
    BROWSER: "firefox",
    DISPLAY: ":99",
    XDG_CONFIG_HOME: join(user.home, ".config"),
    XDG_CACHE_HOME: join(user.home, ".cache"),
    XDG_RUNTIME_DIR: join(user.root, "run"),
    SSH_AUTH_SOCK: join(user.root, "run/agent"),
  });
  writeFiles(user.project, { ".env": "TOKEN=dummy", "AGENTS.md": "Be brief." });
  user.git(["init", "-q"]);
  writeFiles(user.home, { ".pi/agent/auth.json": { mistral: { type: "api_key", key: "dummy" } }, ...files });
}
