import { startVerdaccioHost } from "../peers/verdaccio-host.ts";

/** Has every test's registry run in one process. */
export default async function setup(): Promise<() => void> {
  const { port, stop } = await startVerdaccioHost();
  process.env.PI_TEST_VERDACCIO_HOST = String(port);
  return stop;
}
