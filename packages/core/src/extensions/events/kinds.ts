import type { TSchema } from "@sinclair/typebox";
import type { Needs, Owner } from "../owner.ts";
import type * as shapes from "../shapes.ts";

/** A row is handed these, and does not import them: only a confined extension's replies are checked. */
export type ShapeKit = typeof shapes;

export interface EventShapes {
  reply?: TSchema;
  /** The fields that a handler may change in place, given `mutate`. A change to any other is dropped. */
  editable?: shapes.Shapes | ((event: Record<string, unknown>) => shapes.Shapes);
}

/** One row of the event table: what handlers get, what they may answer, how answers combine, and who may listen. */
export interface EventRow<TPayload, TReply = never, TResult = TReply> {
  kind: "notify" | "chain" | "gate";
  /** Any one of these lets an extension listen. */
  listen: Needs;
  /** Whether `tools` is enough to hear about the extension's own tools. */
  ownTools?: boolean;
  /** What an extension needs for the changes it makes in place to count. Others get a copy. */
  mutate?: Needs;
  /** What an extension without `full` may answer and change. */
  shapes?(kit: ShapeKit): EventShapes;
  /** The fields to replace in an extension's copy, where they hold more than it may see. */
  shown?(payload: TPayload, owner: Owner): Partial<TPayload>;
  /** What this reply needs beyond `listen`. */
  replyNeeds?(reply: TReply): Needs;
  /** What it needs even for a call of the extension's own tool. */
  ownReplyNeeds?(reply: TReply): Needs;
  /** Takes in one reply. It may update `payload`, which the next handler then sees. */
  fold?(payload: TPayload, reply: TReply, result: TResult | undefined, from: Owner): TResult | undefined;
  /** Whether this result ends the dispatch. */
  decided?(result: TResult): boolean;
  /** The result where a handler throws that could have given it as a reply. Otherwise the other handlers go on. */
  onError?(reason: string): TResult;
  /**
   * For an event whose handlers may be hiding a secret, an abort waits for them. This is the reply of one that had to be
   * stopped all the same, so that the payload does not go on as it was.
   */
  onStopped?(payload: TPayload, reason: string): TReply | undefined;
  /** The tool arguments that earlier events held too, and that will not change again. They are copied only once. */
  repeated?(payload: TPayload): unknown[];
  /** Whether the model goes on writing into the payload while a handler runs. */
  growing?: boolean;
  /** A confined process hears `start` again after a restart, and is not started only to hear `end`. */
  lifecycle?: "start" | "end";
  /** Who counts as a guard at this gate, and so blocks once something was withheld from it. By default, `guard`. */
  guards?: Needs;
}

type Rest<TPayload, TReply, TResult> = Omit<EventRow<TPayload, TReply, TResult>, "kind" | "listen">;

/** A row that takes replies must give their shape, or a confined extension's would be dropped. */
export type ReplyShapes = (kit: ShapeKit) => EventShapes & { reply: TSchema };

type Replying<TPayload, TReply, TResult, TRequired extends keyof Rest<never, never, never>> = Rest<
  TPayload,
  TReply,
  TResult
> &
  Required<Pick<Rest<TPayload, TReply, TResult>, TRequired>> & { shapes: ReplyShapes };

/** Replies are ignored. */
export function notify<TPayload>(listen: Needs, rest?: Omit<Rest<TPayload, never, never>, "fold">): EventRow<TPayload> {
  return { kind: "notify", listen, ...rest };
}

/** Each reply changes what the next handler, and at last the caller, finds in the payload. */
export function chain<TPayload, TReply, TResult = never>(
  listen: Needs,
  rest: Replying<TPayload, TReply, TResult, "fold">,
): EventRow<TPayload, TReply, TResult> {
  return { kind: "chain", listen, mutate: ["steer"], replyNeeds: () => ["steer"], ...rest };
}

/** The first reply that decides ends the dispatch, and a handler that throws decides against. */
export function gate<TPayload, TReply extends object>(
  listen: Needs,
  rest: Replying<TPayload, TReply, TReply, "decided" | "onError">,
): EventRow<TPayload, TReply> {
  const fold = (_: TPayload, reply: TReply, result: TReply | undefined): TReply => ({ ...result, ...reply });
  return { kind: "gate", listen, mutate: ["steer"], fold, ...rest };
}
