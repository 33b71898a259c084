import { EventEmitter } from "node:events";
import { messageOf } from "@pi-market/core/base/errors";
import type { EventBus } from "@pi-market/core/extensions/bus";
import type { SourceInfo } from "@pi-market/core/resources/types";
import { pathInInstallation } from "../../host/installation.ts";
import { report } from "../../io/report.ts";

export const getDocsPath = (): string => pathInInstallation("docs");
export const getReadmePath = (): string => pathInInstallation("README.md");
/** The packages that `pi ext new` starts from. */
export const getExamplesPath = (): string => pathInInstallation("templates");

export const SHELL_COMMAND_ENV_VAR = "PI_BASH_COMMAND";

export function createSyntheticSourceInfo(
  path: string,
  given: Pick<SourceInfo, "source"> & Partial<SourceInfo>,
): SourceInfo {
  const { source, scope = "temporary", origin = "top-level", baseDir } = given;
  return { path, source, scope, origin, baseDir };
}

/** One listener's failure reaches neither the sender nor the others. */
export function createEventBus(): EventBus & { clear(): void } {
  const emitter = new EventEmitter().setMaxListeners(0);
  // Node gives `error` and a few other names a meaning of its own.
  const eventOf = (channel: string): string => `channel:${channel}`;
  return {
    emit: (channel, data) => void emitter.emit(eventOf(channel), data),
    on(channel, handler) {
      async function listener(data: unknown): Promise<void> {
        try {
          await handler(data);
        } catch (error) {
          report({ level: "error", message: `A listener of ${channel} failed: ${messageOf(error)}` });
        }
      }
      emitter.on(eventOf(channel), listener);
      return () => void emitter.off(eventOf(channel), listener);
    },
    clear: () => void emitter.removeAllListeners(),
  };
}
