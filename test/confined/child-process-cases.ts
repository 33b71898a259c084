/** The scope of each case. `life` gives a child's events in order, and then its output. */
export const PRELUDE = `
const cp = await import("node:child_process");
const fs = await import("node:fs");
const { once } = await import("node:events");
const { promisify } = await import("node:util");
const tmp = (await import("node:os")).tmpdir() + "/" + crypto.randomUUID();
const { spawn, spawnSync, exec, execSync, execFile, execFileSync, fork } = cp;
const facts = ({ message, code, errno, syscall, path, spawnargs, killed, signal, status, stdout, stderr }) =>
  ({ message, code, errno, syscall, path, spawnargs, killed, signal, status, stdout: stdout?.toString(), stderr: stderr?.toString() });
const failure = async (run) => { try { await run(); } catch (error) { return facts(error); } };
const life = (child) => new Promise((resolve) => {
  const [events, text] = [[], { stdout: "", stderr: "" }];
  for (const name of ["spawn", "exit", "error"]) child.on(name, (...args) => events.push([name, ...(name === "error" ? [facts(args[0])] : args)]));
  for (const name in text) child[name]?.on("data", (bytes) => (text[name] += bytes));
  child.on("close", (...args) => resolve([...events, ["close", ...args], text]));
});
const sh = (line, options) => spawn("sh", ["-c", line], options);
const ready = async (child) => (await once(child.stdout, "data"), child);
`;

/** Each is the body of an async function, whose result is the same with `full` and confined. */
export const CASES: Record<string, string> = {
  "events and codes": 'return life(sh("echo out; echo err >&2; exit 3"));',
  "real classes": `const child = sh("true"); const net = await import("node:net"); await life(child);
    return [child instanceof cp.ChildProcess, child.stdout instanceof net.Socket, child.pid > 0, child.exitCode, child.spawnargs];`,
  "a conversation": `const child = spawn("cat"), heard = [];
    for (const word of ["one", "två"]) { child.stdin.write(word); heard.push("" + (await once(child.stdout, "data"))); }
    child.stdin.end(); return [heard, await once(child, "close")];`,
  "megabytes both ways": `const child = spawn("cat"), sent = Buffer.alloc(5e6, "abcdefg"); child.stdin.end(sent);
    return Buffer.concat(await child.stdout.toArray()).equals(sent);`,
  "a reader that waits": `const child = sh("head -c 20000000 /dev/zero; echo done >&2"); let done = false, size = 0;
    child.stderr.on("data", () => (done = true)); await once(child.stdout, "readable"); await life(sh("sleep 0.2"));
    const early = done; for await (const bytes of child.stdout) size += bytes.length; return [early, size];`,
  "a program that does not read": `const child = sh("exit 0"); child.stdin.on("error", () => {}).write(Buffer.alloc(5e6));
    return once(child, "close");`,
  "a missing program": `const child = spawn("no-such-program", ["a"]);
    return [child.pid, await life(child), facts(spawnSync("no-such-program").error), await failure(() => promisify(execFile)("./absent"))];`,
  "a missing folder": 'return life(sh("true", { cwd: "absent" }));',
  "a file that is no program": 'return life(spawn("./sub/a.txt"));',
  "bad arguments": 'return [await failure(() => spawn(5)), await failure(() => spawnSync(""))];',
  "exec and execFile": `return [await promisify(exec)("echo a | cat"), await promisify(execFile)("cat", ["a.txt"], { cwd: "sub" }),
    await failure(() => promisify(exec)("echo no >&2; exit 2")), await life(spawn("echo $0", { shell: true }))];`,
  variables: `return [execSync("echo $FOO", { env: { ...process.env, FOO: "1" } }), execSync('echo "[$HOME]"', { env: {} }),
    execFileSync("node", ["-p", "process.env.NODE_OPTIONS.slice(-13)"], { env: { ...process.env, NODE_OPTIONS: "--no-warnings" } }),
    execSync("cat sub/a.txt", { env: { PATH: "/mine:" + process.env.PATH } })].map(String);`,
  "timeout, signal and maxBuffer": `const stop = new AbortController(), child = spawn("sleep", ["600"], { signal: stop.signal }), aborted = life(child); stop.abort();
    return [await aborted, await failure(() => promisify(execFile)("sleep", ["600"], { timeout: 200 })),
      (await failure(() => promisify(exec)("head -c 9000 /dev/zero", { maxBuffer: 4 }))).code];`,
  "a signal that is handled": `const child = await ready(sh("trap 'echo bye; exit 7' USR1; echo up; while :; do sleep 0.05; done"));
    return [child.kill("SIGUSR1"), await life(child), child.kill()];`,
  "signals that end it": `const results = [];
    for (const signal of [undefined, "SIGKILL", "SIGHUP"]) { const child = await ready(sh("echo up; exec sleep 600")); child.kill(signal); results.push(await life(child)); }
    return results;`,
  "process.kill of a group": `const child = await ready(sh("sleep 600 & echo up; wait", { detached: true })); child.unref();
    return [process.kill(child.pid, 0), process.kill(-child.pid), await life(child), await failure(() => process.kill(child.pid, 0))];`,
  "synchronous forms": `const { pid, ...result } = spawnSync("sh", ["-c", "cat; echo e >&2; exit 4"], { input: "in", encoding: "utf8" });
    return [result, execFileSync("cat", { input: Buffer.from("b") }), await failure(() => execSync("echo o; echo e >&2; exit 1", { stdio: "pipe" })),
      execSync("echo a", { stdio: "ignore" }), await failure(() => execFileSync("sleep", ["600"], { timeout: 200, killSignal: "SIGKILL" })),
      spawnSync("head", ["-c", "9000000", "/dev/zero"]).error.code];`,
  "open files": `const log = fs.openSync(tmp, "a"), input = fs.openSync("sub/a.txt");
    spawnSync("echo first", { shell: true, stdio: ["ignore", log, log] });
    const child = spawn("cat", { stdio: [input, log, "ignore"] }); fs.closeSync(log); fs.closeSync(input);
    await once(child, "exit"); return [child.stdout, fs.readFileSync(tmp, "utf8")];`,
  "one into another": `const first = sh("echo piped"); return life(spawn("cat", { stdio: [first.stdout, "pipe", "pipe"] }));`,
  "a fourth pipe": `const child = sh("echo more >&3", { stdio: ["ignore", "ignore", "ignore", "pipe"] }); return "" + (await child.stdio[3].toArray());`,
  "fork and messages": `const results = [];
    for (const serialization of ["json", "advanced"]) {
      const child = fork("sub/echo.cjs", ["arg"], { serialization, silent: true }); child.send({ at: new Date(0) });
      const [reply] = await once(child, "message"); child.disconnect();
      results.push(reply, typeof reply.message.at, await once(child, "exit"), child.connected);
    }
    return results;`,
  "a script installed in the home folder": 'return ["" + execFileSync("tool"), "" + execSync("tool | cat")];',
  "the built-in tools": `const { createBashTool, createGrepTool, createFindTool, createLocalBashOperations } = await import("@earendil-works/pi-coding-agent");
    const cwd = process.cwd(); let said = "";
    return [(await createBashTool(cwd).execute("1", { command: "cat sub/a.txt; echo e >&2" })).content,
      await failure(() => createBashTool(cwd).execute("1", { command: "sleep 600", timeout: 0.2 })),
      await createLocalBashOperations().exec("echo hi; exit 2", cwd, { onData: (bytes) => (said += bytes) }), said,
      (await createGrepTool(cwd).execute("2", { pattern: "letters" })).content, (await createFindTool(cwd).execute("3", { pattern: "*.txt" })).content];`,
};
