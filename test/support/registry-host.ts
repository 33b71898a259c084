import { startVerdaccioHost } from "../peers/verdaccio-host.ts";

/** Has every test's registry run in one process. */
export default async function setup(): Promise<(() => void) | undefined> {
  // Both end-to-end projects ask for it.
  if (process.env.PI_TEST_VERDACCIO_HOST) return;
  const { port, stop } = await startVerdaccioHost();
  process.env.PI_TEST_VERDACCIO_HOST = String(port);
  return () => {
    delete process.env.PI_TEST_VERDACCIO_HOST;
    stop();
  };
}
