import type { ExtensionAPI } from "@pi-market/core";
import { Type } from "@sinclair/typebox";
import { account, repositoryIn, request } from "./github.ts";

// pi checks arguments against the schema, so a name cannot pass for one of git's options.
const Branch = (description: string) => Type.String({ pattern: "^\\w[\\w./-]*$", description });

/** Prints the token for git. In an argument it would show in a list of processes. */
const CREDENTIAL_HELPER = '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f';

export default (pi: ExtensionAPI) => {
  async function git(args: string[], signal: AbortSignal | undefined): Promise<string> {
    const { code, stdout, stderr } = await pi.exec("git", args, { signal });
    if (code !== 0) throw new Error(`git failed: ${(stderr + stdout).trim().slice(-2000)}`);
    return stdout.trim();
  }

  pi.registerTool({
    name: "git_commit",
    label: "Commit",
    description: "Commit the named files, and no others, under the user's name.",
    parameters: Type.Object({
      message: Type.String({ pattern: "\\S" }),
      files: Type.Array(Type.String({ minLength: 1 }), { minItems: 1 }),
      newBranch: Type.Optional(Branch("A branch to make and switch to first")),
    }),
    executionMode: "sequential",
    async execute(_id, { message, files, newBranch }, signal) {
      await git(["add", "--", ...files], signal);
      if (newBranch) await git(["switch", "--create", newBranch], signal);
      const text = await git(["commit", "--message", message, "--", ...files], signal);
      return { content: [{ type: "text", text }], details: {} };
    },
  });

  pi.registerTool({
    name: "github_pull_request",
    label: "Open a pull request",
    description: "Push the current branch and open a pull request for it. Use it only when the user asks for that.",
    parameters: Type.Object({
      title: Type.String({ pattern: "\\S" }),
      body: Type.Optional(Type.String()),
      base: Type.Optional(Branch("The branch to merge into; by default, the repository's own")),
    }),
    executionMode: "sequential",
    async execute(_id, { title, body, base }, signal, _onUpdate, ctx) {
      const { origin } = account().server;
      const repository = repositoryIn(await git(["config", "remote.origin.url"], signal));
      const head = await git(["branch", "--show-current"], signal);
      base ??= (await request<{ default_branch: string }>(`repos/${repository}`, signal)).default_branch;
      if (!head || head === base) throw new Error("A pull request needs a branch of its own. Commit on a new one.");

      // Text that the model has read can ask it to publish, so nobody being there is no yes.
      if (!ctx.hasUI && process.env.GITHUB_PUSH_UNASKED?.trim() !== "1") {
        throw new Error("Nobody can be asked, so nothing was pushed. The user can set GITHUB_PUSH_UNASKED=1.");
      }
      if (ctx.hasUI && !(await ctx.ui.confirm(`Push ${head} to ${repository}?`, title, { signal }))) {
        throw new Error("The user declined, so nothing was pushed.");
      }
      const settings = [
        `remote.origin.pushurl=${origin}/${repository}.git`,
        `credential.${origin}.helper=${CREDENTIAL_HELPER}`,
      ];
      await git([...settings.flatMap((each) => ["-c", each]), "push", "--set-upstream", "origin", "HEAD"], signal);
      const pull = await request<{ html_url: string }>(`repos/${repository}/pulls`, signal, {
        title,
        body,
        head,
        base,
      });
      return { content: [{ type: "text", text: `Opened ${pull.html_url}` }], details: { url: pull.html_url } };
    },
  });
};
