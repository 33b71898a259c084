export * from "./ai.arguments.ts";
export * from "./ai.base.ts";
export * from "./ai.calls.ts";
export * from "./ai.providers.ts";
export * from "./ai.transcript.ts";
export * from "./ai.type.ts";
