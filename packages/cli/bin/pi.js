#!/usr/bin/env node
if (process.env.PI_DEBUG) require("../dist/source-stacks.cjs");
require("../dist/main.cjs");
