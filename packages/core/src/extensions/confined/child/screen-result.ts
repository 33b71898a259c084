type Factory = (tui: unknown, theme: unknown, keys: unknown, done: (result: unknown) => void) => unknown;

/**
 * Calls `ui.custom` so that what the screen ends with stays in this process. A copy that came back from the agent would
 * have lost its dates, classes and identity.
 */
export function keepScreenResult([factory, ...rest]: unknown[], custom: (args: unknown[]) => unknown): unknown {
  let kept: { result: unknown } | undefined;
  const make: Factory = (tui, theme, keys, done) =>
    (factory as Factory)(tui, theme, keys, (result) => {
      kept ??= { result };
      done(true);
    });
  // Where the user closed it, the agent's answer is not that `true`.
  return Promise.resolve(custom([make, ...rest])).then((ended) => (ended === true && kept ? kept.result : ended));
}
