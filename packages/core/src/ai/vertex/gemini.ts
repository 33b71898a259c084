import { streamReply as streamGemini } from "../google-generative-ai/stream.ts";
import type { WireFormat } from "../stream.ts";
import { connect } from "./connection.ts";

export const streamReply: WireFormat = async (model, context, given, reply) => {
  const { root, project, location, options } = await connect(model, given, reply);
  // The SDK's web build knows nothing of projects, so the address carries it.
  const scope = project ? `/projects/${project}/locations/${location}` : "";
  return streamGemini({ ...model, baseUrl: root + scope }, context, options, reply);
};
