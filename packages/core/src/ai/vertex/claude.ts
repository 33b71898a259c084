import { AnthropicVertex, type ClientOptions } from "@anthropic-ai/vertex-sdk";
import { MAX_TIMER_MS } from "../../base/async.ts";
import { streamMessages, withBetas } from "../anthropic-messages/stream.ts";
import type { WireFormat } from "../stream.ts";
import { modelFetch } from "../transport.ts";
import { connect } from "./connection.ts";

/** Keeps the SDK from looking for credentials itself, which would end at the metadata server. */
const NO_AUTH = { getRequestHeaders: async () => new Headers() } as ClientOptions["authClient"];

export const streamReply: WireFormat = async (model, context, given, reply) => {
  const { root, project, location, options } = await connect(model, given, reply);
  return streamMessages(model, context, options, reply, ({ path, headers, body }) => {
    const client = new AnthropicVertex({
      baseURL: root,
      projectId: project,
      region: location,
      authClient: NO_AUTH,
      // The SDK moves the version into the body, where Vertex AI's docs ask for this one.
      defaultHeaders: { "anthropic-version": "vertex-2023-10-16" },
      fetch: modelFetch(model, withBetas(model, options), reply, { ...headers, "anthropic-version": null }),
      maxRetries: 0,
      // The transport's timeout is the only one.
      timeout: MAX_TIMER_MS,
      streamIdleTimeout: null,
      openTelemetry: false,
      logLevel: "off",
    });
    return client.post(path, { body, stream: true, signal: options.signal }).asResponse();
  });
};
