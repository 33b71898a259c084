import { type Static, Type } from "@sinclair/typebox";
import { MAX_DEPTH } from "./channels.ts";

// The two ends exchange JSON, a message to a line. Values inside are encoded by `Peer`.

const Id = Type.Integer({ minimum: 0 });
const Value = Type.Unknown();
const message = <TKind extends string, TFields extends Parameters<typeof Type.Object>[0]>(
  kind: TKind,
  fields: TFields,
) => Type.Object({ kind: Type.Literal(kind), ...fields });

const Outcome = { ok: Type.Boolean(), value: Value };
const Changes = Type.Array(
  Type.Object({ path: Type.Array(Type.Union([Type.String(), Id]), { maxItems: MAX_DEPTH }), value: Value }),
);

/** Either end keeps the other's promises, signals and references up to date with these. */
const ReferenceUpdateSchema = Type.Union([
  message("settle", { ref: Id, ...Outcome }),
  message("abort", { ref: Id }),
  message("forget", { ref: Id }),
  message("release", { ref: Id, count: Id }),
]);

export const ChildMessageSchema = Type.Union([
  /** Calls a function, or with `key` a view's method. With no `args` it reads that view's getter. */
  message("call", { ref: Id, key: Type.Optional(Type.String()), args: Type.Optional(Type.Array(Value)) }),
  /** `changes` are those that a handler made to its event, in place. */
  message("return", { id: Id, ...Outcome, changes: Changes }),
  message("output", { text: Type.String() }),
  message("crash", { reason: Type.String() }),
  message("pong", {}),
  ...ReferenceUpdateSchema.anyOf,
]);

export type ReferenceUpdate = Static<typeof ReferenceUpdateSchema>;
export type ChildMessage = Static<typeof ChildMessageSchema>;

/** Reference 0 is the child's own entry. */
export type HostMessage =
  { kind: "call"; id: number; ref: number; args: unknown[]; track: boolean } | { kind: "ping" } | ReferenceUpdate;

export interface Answer {
  ok: boolean;
  value: unknown;
  /** To be run before the call that this answers returns. */
  calls?: HostMessage[];
}
