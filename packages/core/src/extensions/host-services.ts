// What pi does for a confined process that the supplied modules would otherwise do themselves.
import type { AssistantStream, Model, StreamOptions } from "../ai/types.ts";
import type { Waiting } from "../capabilities/allowance.ts";
import type { Transcript } from "../models/transcript.ts";

export interface ModelServices<TWaiting = never> {
  /** Calls the model of that name, with the user's key. Gives nothing where the caller has changed its address. */
  stream(model: Model, transcript: Transcript, options?: StreamOptions): AssistantStream | undefined | TWaiting;
  /** A placeholder, where the provider's variable is set and withheld. */
  placeholderFor(provider: string): string | undefined | TWaiting;
  /** The key behind a placeholder, which needs `credentials`. */
  keyFor(provider: string): Promise<string | undefined>;
}

/** As the agent has them. */
export type ServedModels = ModelServices<Waiting<unknown>>;

export interface HostServices {
  /** Absent where no session runs the extension. */
  models?: ModelServices;
  copy(text: string): Promise<void>;
}

/** Global, since the confined program and the supplied modules are bundled apart. */
const SLOT = Symbol.for("pi-market.hostServices");

/** Nothing outside a confined process. */
export const hostServices = (): HostServices | undefined => Reflect.get(globalThis, SLOT);

export function useHostServices(services: HostServices): void {
  Reflect.set(globalThis, SLOT, services);
}
