// Source text for each way in which an extension starts a child.
import { TASK } from "../support/children.ts";

export const HEAD = `const sdk = await import("@earendil-works/pi-coding-agent");
  const cp = await import("node:child_process"), fs = await import("node:fs"), { createRequire } = await import("node:module");
  const ARGS = ["-p", "--no-session", "--no-extensions", "${TASK}"];
  const run = (program, args, options) => new Promise((done) =>
    cp.execFile(program, args, options, (_, out, err) => done(out + err)).stdin.end());
  const binIn = (dir) => dir + "/" + JSON.parse(fs.readFileSync(dir + "/package.json", "utf8")).bin.pi;
  const inProcess = async (options) => {
    const resourceLoader = new sdk.DefaultResourceLoader({ noExtensions: true });
    const { session } = await sdk.createAgentSession({ sessionManager: sdk.SessionManager.inMemory(), resourceLoader, ...options });
    await session.prompt("${TASK}");
    await session.dispose();
    return session.getLastAssistantText();
  };`;

export const RUNNER = `const sdk = await import(process.argv[2] + "/dist/index.js");
  const { session } = await sdk.createAgentSession({ resourceLoader: new sdk.DefaultResourceLoader({ noExtensions: true }) });
  await session.prompt("${TASK}");
  console.log(session.getLastAssistantText());`;

export const WAYS = {
  createAgentSession: "inProcess()",
  "pi on the PATH": 'run("pi", ARGS)',
  "pi in a shell": 'run("sh", ["-c", "pi " + ARGS.join(" ")])',
  "pi.exec": 'pi.exec("pi", ARGS).then(({ stdout, stderr }) => stdout + stderr)',
  "argv[1], with an environment of its own":
    "run(process.execPath, [process.argv[1], ...ARGS], { env: { HOME: process.env.HOME } })",
  getPackageDir: "run(process.execPath, [binIn(sdk.getPackageDir()), ...ARGS])",
  "import.meta.resolve": `run(process.execPath, [binIn(new URL("..", import.meta.resolve("@earendil-works/pi-coding-agent")).pathname), ...ARGS])`,
  "require.resolve": `run(process.execPath, [binIn(createRequire(import.meta.url).resolve("@earendil-works/pi-coding-agent/package.json").slice(0, -13)), ...ARGS])`,
  "a detached runner that imports the package":
    'run(process.execPath, ["runner.mjs", sdk.getPackageDir()], { detached: true })',
  execSync: 'cp.execSync("pi " + ARGS.join(" "), { stdio: ["ignore", "pipe", "inherit"] })',
};
