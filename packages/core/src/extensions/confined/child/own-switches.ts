/** `getFlag` gives a factory only the default, so code that registers by a flag looks for it in `process.argv`. */
export async function withOwnSwitches(passed: () => string[], runFactories: () => Promise<unknown>): Promise<void> {
  let { argv } = process;
  const get = (): string[] => {
    for (const flag of passed()) if (!argv.includes(flag)) argv.push(flag);
    return argv;
  };
  Object.defineProperty(process, "argv", { get, set: (value) => (argv = value) });
  await runFactories();
  Object.defineProperty(process, "argv", { value: get(), writable: true });
}
