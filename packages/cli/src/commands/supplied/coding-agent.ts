export * from "../../sdk/supplied/coding-agent.ts";
export * from "./coding-agent.args.ts";
export * from "./coding-agent.modes.ts";
