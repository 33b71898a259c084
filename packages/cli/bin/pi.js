#!/usr/bin/env node
// Node 22 and later keep the compiled code of extensions' dependencies between runs.
require("node:module").enableCompileCache?.();
if (process.env.PI_DEBUG) require("../dist/source-stacks.cjs");
require("../dist/main.cjs");
