import "./reset-heap-flags.ts";
import { createRequire } from "node:module";
import { runConfined } from "@pi-market/core/extensions/confined/child/run";
import { suppliedModules } from "./host/supplied-modules.ts";

const load = createRequire(import.meta.url);

runConfined(
  suppliedModules(),
  (make, request) => load("./mount.cjs").mount(make, request),
  (args) => load("./confined-pi.cjs").runPi(args),
);
