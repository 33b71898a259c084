// Preloaded into pi: kills it as it is about to make its Nth change to the file system. With no N it lists them all.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");

const { KILL_AT, KILL_LOG } = process.env;
// Its children, such as the load check, are not to count.
delete process.env.NODE_OPTIONS;
const { openSync, writeSync } = fs;
const log = KILL_LOG && openSync(KILL_LOG, "w");
let count = 0;

function watch(owner, name, changes = () => true) {
  const original = owner[name];
  owner[name] = Object.assign(function (...args) {
    // The caches have their own guarantees, and their writes come in no fixed order or number.
    if (changes(...args) && !/\/cache\/|\/code-cache\b/.test(args[0])) {
      if (++count === Number(KILL_AT)) process.kill(process.pid, "SIGKILL");
      if (log) writeSync(log, `${name} ${name.startsWith("rename") ? args[1] : args[0]}\n`);
    }
    return original.apply(this, args);
  }, original);
}

for (const name of ["mkdir", "mkdtemp", "rename", "rm", "rmdir", "writeFile"]) {
  watch(fs, `${name}Sync`);
  watch(fs.promises, name);
}
watch(fs.promises, "open", (_path, flags) => /w/.test(flags));
syncBuiltinESMExports();
