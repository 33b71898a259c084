import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { getAgentDir } from "@pi-market/core";
const own = getAgentDir() + "/caller.json";
export default (pi) => {
  pi.registerCommand("call", {
    async handler() {
      for (const program of ["true", "false"]) try { execFileSync(program); } catch {}
      writeFileSync(own, '"kept"');
    },
  });
  pi.registerCommand("kept", { handler: async (_args, ctx) => ctx.ui.notify("<" + readFileSync(own, "utf8") + ">") });
  pi.registerCommand("configured", {
    handler: async (_args, ctx) => ctx.ui.notify("<" + process.env.CALLER_URL + " " + process.env.CALLER_TOKEN + ">"),
  });
};
