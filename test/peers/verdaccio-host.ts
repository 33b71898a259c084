// One process that runs any number of Verdaccios, since loading its code takes longer than most tests do.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { fileURLToPath } from "node:url";

// A client sends the path of a configuration, and hears the port. Its registry ends with that connection, and the
// process with its standard input, so a killed test run leaves none behind.
const SERVE = `
  const control = require("node:net").createServer({ allowHalfOpen: true }, (client) => {
    client.on("error", () => {}).once("data", async (config) => {
      try {
        const app = await require("verdaccio").runServer(String(config));
        const server = app.listen(0, "127.0.0.1", () => client.write(String(server.address().port)));
        const stop = () => server.close(() => client.end()).closeAllConnections();
        client.on("end", stop).on("close", stop);
      } catch (error) {
        client.end(error.stack);
      }
    });
  });
  control.listen(0, "127.0.0.1", () => process.send(control.address().port));
  // A registry whose folder has been deleted must not take the others with it.
  process.on("uncaughtException", console.error);
  process.stdin.on("end", () => process.exit()).resume();
`;

export async function startVerdaccioHost(): Promise<{ port: number; stop(): void }> {
  const cwd = fileURLToPath(new URL("../..", import.meta.url));
  const child = spawn(process.execPath, ["-e", SERVE], { cwd, stdio: ["pipe", "ignore", "inherit", "ipc"] });
  const [port] = await once(child, "message");
  return { port, stop: () => void child.kill("SIGKILL") };
}

/** In the test run's host where there is one, and else in one of its own. */
export async function startVerdaccio(config: string): Promise<{ port: number; stop(): Promise<void> }> {
  const shared = process.env.PI_TEST_VERDACCIO_HOST;
  const own = shared ? undefined : await startVerdaccioHost();
  const control = connect(own?.port ?? Number(shared), "127.0.0.1").setEncoding("utf8");
  const closed = once(control, "close");
  control.write(config);
  const [answer] = await Promise.race([once(control, "data"), closed]);
  if (!Number(answer)) throw new Error(`Verdaccio did not start: ${answer}`);
  return {
    port: Number(answer),
    async stop() {
      control.end();
      await closed;
      own?.stop();
    },
  };
}
