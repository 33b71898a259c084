import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { isolatedFiles } from "./test/support/isolation.ts";

const isolated = isolatedFiles(import.meta.dirname);
const globalSetup = ["test/support/build.ts", "test/support/registry-host.ts"];

export default defineConfig({
  test: {
    setupFiles: ["test/support/setup.ts"],
    // Limits against hangs only. Speed is the benchmark's business.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // One more than the cores, since some tests wait for a time limit or a download.
    maxWorkers: availableParallelism() + 1,
    projects: [
      { extends: true, test: { name: "unit", include: ["packages/*/src/**/*.test.ts"] } },
      // A new worker for each file would cost a third of a second.
      {
        extends: true,
        test: { name: "e2e", include: ["test/**/*.test.ts"], exclude: isolated, isolate: false, globalSetup },
      },
      { extends: true, test: { name: "e2e-isolated", include: isolated, globalSetup } },
    ],
  },
});
