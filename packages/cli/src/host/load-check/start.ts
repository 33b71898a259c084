// The entry of a load check's process. Node's cache serves only what is loaded after it is switched on.
import module from "node:module";
import { cacheOwnCode } from "@pi-market/core/base/code-cache";

(module as { enableCompileCache?(): unknown }).enableCompileCache?.();
cacheOwnCode();
void import("./child.ts");
