/** V8's flags for a confined process. The second is enough to start without collecting garbage. */
const HEAP_MB = { "--max-old-space-size": 512, "--min-semi-space-size": 8 };

export const heapFlags = (): string[] => Object.entries(HEAP_MB).map(([flag, size]) => `${flag}=${size}`);

/**
 * While any flag is set, Node 20 refuses all cached code, even that of its own modules. The heap has taken its sizes by
 * now, and keeps them.
 */
export function resetHeapFlags(): void {
  for (const flag of Object.keys(HEAP_MB)) process.getBuiltinModule("node:v8").setFlagsFromString(`${flag}=0`);
}
