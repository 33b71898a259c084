// A confined process imports this before all else, so that Node's own modules load from their cached code.
import { resetHeapFlags } from "@pi-market/core/extensions/confined/heap-flags";

resetHeapFlags();
