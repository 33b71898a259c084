// The built-in providers. scripts/catalogue.js writes their models to catalogue/, and reads these rows to do so.
export interface BuiltinProvider {
  name: string;
  api: string;
  /** `{NAME}` in it stands for one of `addressParts`. */
  baseUrl: string;
  /** The variables that complete the address. */
  addressParts?: string[];
  /** For a service that speaks several formats: how its address ends for each. */
  formatPaths?: Record<string, string>;
  /** Names another address for a server that users run themselves. */
  hostVariable?: string;
  /** Absent where the server needs no key. */
  keyVariable?: string;
  /** Many set that variable for other work, so it alone never makes this provider the choice. */
  isKeyGeneral?: boolean;
  /** Takes the key as a bearer token, in place of the format's own header. */
  keyHeader?: string;
  /** Takes the session's id, by which the service routes and caches. */
  sessionHeader?: string;
  /** Holds a token that is sent as `Authorization: Bearer`, and not as the API's own key. */
  tokenVariable?: string;
  /** The first that is set says where the variable's key belongs. The names are those of the SDKs and of LiteLLM. */
  addressVariables?: string[];
  /** By header, the variable whose value goes with that key. */
  headerVariables?: Record<string, string>;
  headerListVariable?: string;
  /** Where the service departs from its wire format, whatever the model. */
  compat?: Record<string, unknown>;
  defaultModel?: string;
  /** It serves the models of others, so a bare id means it only where it has a key. */
  isReseller?: boolean;
}

const CHAT = "openai-completions";

/** A service that speaks Chat Completions, with the variables that start with `stem`. */
function chat(name: string, stem: string, baseUrl: string, defaultModel: string, rest?: Partial<BuiltinProvider>) {
  const addressVariables = [`${stem}_BASE_URL`, `${stem}_API_BASE`];
  return { name, api: CHAT, baseUrl, keyVariable: `${stem}_API_KEY`, addressVariables, defaultModel, ...rest };
}

const RESELLER = { isReseller: true };
const ZAI = { compat: { thinkingFormat: "zai", zaiToolStream: true } };
const QWEN = { compat: { thinkingFormat: "qwen" }, ...RESELLER };
const QWEN_URL = "https://token-plan.maas.qwencloudapi.com/compatible-mode/v1";
const QWEN_CN_URL = "https://token-plan.maas.qianwenaiapi.com/compatible-mode/v1";
const VERTEX_URL = "https://{location}-aiplatform.googleapis.com";

const qwen = (plan: string, stem: string, baseUrl: string): BuiltinProvider =>
  chat(`Qwen Token Plan ${plan}`, `QWEN_TOKEN_PLAN_${stem}`, baseUrl, "qwen3.8-max", QWEN);

const xiaomi = (name: string, stem: string, host: string): BuiltinProvider =>
  chat(name, stem, `https://${host}.xiaomimimo.com/v1`, "mimo-v2.6-pro", {
    compat: {
      thinkingFormat: "deepseek",
      supportsReasoningEffort: false,
      requiresReasoningContentOnAssistantMessages: true,
      maxTokensField: "max_completion_tokens",
    },
  });

const minimax = (name: string, keyVariable: string, host: string): BuiltinProvider => ({
  name,
  api: "anthropic-messages",
  baseUrl: `https://${host}/anthropic`,
  keyVariable,
  defaultModel: "MiniMax-M3",
});

const opencode = (name: string, root: string): BuiltinProvider => ({
  name,
  api: CHAT,
  baseUrl: `${root}/openai/v1`,
  formatPaths: {
    [CHAT]: "/openai/v1",
    "openai-responses": "/openai/v1",
    "anthropic-messages": "/anthropic",
    "google-generative-ai": "/google/v1beta",
  },
  keyVariable: "OPENCODE_API_KEY",
  sessionHeader: "x-opencode-session",
  defaultModel: "kimi-k3.1-pro",
  ...RESELLER,
});

/**
 * In order of preference, for a user who has several keys. A new row goes after those that have been released, so that
 * an update sends nobody's work elsewhere.
 */
export const BUILTIN_PROVIDERS: ReadonlyMap<string, BuiltinProvider> = new Map(
  Object.entries<BuiltinProvider>({
    anthropic: {
      name: "Anthropic",
      api: "anthropic-messages",
      baseUrl: "https://api.anthropic.com",
      keyVariable: "ANTHROPIC_API_KEY",
      addressVariables: ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"],
      headerListVariable: "ANTHROPIC_CUSTOM_HEADERS",
      tokenVariable: "ANTHROPIC_AUTH_TOKEN",
      defaultModel: "claude-sonnet-5-6",
    },
    // Its key is a sign-in, which also lists its models. A plan is paid for, so it comes before a key.
    "openai-codex": { name: "ChatGPT plan", api: "openai-responses", baseUrl: "https://api.openai.com/v1" },
    openai: {
      name: "OpenAI",
      api: "openai-responses",
      baseUrl: "https://api.openai.com/v1",
      keyVariable: "OPENAI_API_KEY",
      addressVariables: ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
      headerVariables: { "OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID" },
      headerListVariable: "OPENAI_CUSTOM_HEADERS",
      defaultModel: "gpt-6.2-sol",
    },
    google: {
      name: "Google Gemini",
      api: "google-generative-ai",
      baseUrl: "https://generativelanguage.googleapis.com/v1beta",
      keyVariable: "GEMINI_API_KEY",
      addressVariables: ["GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL", "GEMINI_API_BASE"],
      defaultModel: "gemini-3.8-flash",
    },
    xai: {
      name: "xAI",
      api: "openai-responses",
      baseUrl: "https://api.x.ai/v1",
      keyVariable: "XAI_API_KEY",
      addressVariables: ["XAI_BASE_URL", "XAI_API_BASE"],
      compat: { promptCacheKeyMode: "enabled" },
      defaultModel: "grok-4.7",
    },
    mistral: {
      name: "Mistral",
      api: "openai-completions",
      baseUrl: "https://api.mistral.ai/v1",
      keyVariable: "MISTRAL_API_KEY",
      addressVariables: ["MISTRAL_BASE_URL", "MISTRAL_API_BASE"],
      // It refuses fields that it does not know, and reports usage unasked.
      compat: {
        supportsUsageInStreaming: false,
        requiresShortToolCallIds: true,
        requiresToolResultName: true,
        requiresAssistantAfterToolResult: true,
        promptCacheKeyMode: "enabled",
      },
      defaultModel: "mistral-large-latest",
    },
    deepseek: {
      name: "DeepSeek",
      api: "openai-completions",
      baseUrl: "https://api.deepseek.com",
      keyVariable: "DEEPSEEK_API_KEY",
      addressVariables: ["DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"],
      compat: { thinkingFormat: "deepseek", requiresReasoningContentOnAssistantMessages: true },
      defaultModel: "deepseek-v4-pro",
    },
    groq: {
      name: "Groq",
      api: "openai-completions",
      baseUrl: "https://api.groq.com/openai/v1",
      keyVariable: "GROQ_API_KEY",
      addressVariables: ["GROQ_BASE_URL", "GROQ_API_BASE"],
      compat: { maxTokensField: "max_completion_tokens" },
      defaultModel: "openai/gpt-oss-120b",
      ...RESELLER,
    },
    openrouter: {
      name: "OpenRouter",
      api: "openai-completions",
      baseUrl: "https://openrouter.ai/api/v1",
      keyVariable: "OPENROUTER_API_KEY",
      addressVariables: ["OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"],
      compat: { thinkingFormat: "openrouter", sendSessionAffinityHeaders: true, sessionAffinityFormat: "openrouter" },
      defaultModel: "anthropic/claude-sonnet-5.6",
      ...RESELLER,
    },
    "amazon-bedrock": {
      name: "Amazon Bedrock",
      api: "bedrock-converse-stream",
      baseUrl: "https://bedrock-runtime.us-east-1.amazonaws.com",
      keyVariable: "AWS_BEARER_TOKEN_BEDROCK",
      addressVariables: ["ANTHROPIC_BEDROCK_BASE_URL"],
      defaultModel: "global.anthropic.claude-sonnet-5-5",
      ...RESELLER,
    },
    zai: chat("Z.AI Coding Plan", "ZAI", "https://api.z.ai/api/coding/paas/v4", "glm-5.3", ZAI),
    "zai-coding-cn": chat(
      "Z.AI Coding Plan (China)",
      "ZAI_CODING_CN",
      "https://open.bigmodel.cn/api/coding/paas/v4",
      "glm-5.3",
      ZAI,
    ),
    "kimi-coding": chat("Kimi For Coding", "KIMI", "https://api.kimi.com/coding/v1", "kimi-for-coding"),
    moonshotai: chat("Moonshot AI", "MOONSHOT", "https://api.moonshot.ai/v1", "kimi-k2.7-code"),
    "moonshotai-cn": chat("Moonshot AI (China)", "MOONSHOT", "https://api.moonshot.cn/v1", "kimi-k2.7-code", {
      isKeyGeneral: true,
    }),
    minimax: minimax("MiniMax", "MINIMAX_API_KEY", "api.minimax.io"),
    "minimax-cn": minimax("MiniMax (China)", "MINIMAX_CN_API_KEY", "api.minimaxi.com"),
    meta: {
      name: "Meta",
      api: "openai-responses",
      baseUrl: "https://api.meta.ai/v1",
      keyVariable: "META_API_KEY",
      isKeyGeneral: true,
      defaultModel: "muse-spark-1.3",
    },
    xiaomi: xiaomi("Xiaomi MiMo", "XIAOMI", "api"),
    "xiaomi-token-plan-ams": xiaomi("Xiaomi Token Plan (Amsterdam)", "XIAOMI_TOKEN_PLAN_AMS", "token-plan-ams"),
    "xiaomi-token-plan-sgp": xiaomi("Xiaomi Token Plan (Singapore)", "XIAOMI_TOKEN_PLAN_SGP", "token-plan-sgp"),
    "xiaomi-token-plan-cn": xiaomi("Xiaomi Token Plan (China)", "XIAOMI_TOKEN_PLAN_CN", "token-plan-cn"),
    "ant-ling": chat("Ant Ling", "ANT_LING", "https://api.ant-ling.com/v1", "Ling-3.1-flash", {
      compat: { thinkingFormat: "deepseek", supportsReasoningEffort: false },
    }),
    "qwen-token-plan": qwen("Team", "TEAM", QWEN_URL),
    "qwen-token-plan-cn": qwen("Team (China)", "TEAM_CN", QWEN_CN_URL),
    "qwen-token-plan-individual": qwen("Individual", "INDIVIDUAL", QWEN_URL),
    "qwen-token-plan-individual-cn": qwen("Individual (China)", "INDIVIDUAL_CN", QWEN_CN_URL),
    azure: {
      name: "Azure OpenAI",
      api: "azure-openai-responses",
      baseUrl: "",
      keyVariable: "AZURE_OPENAI_API_KEY",
      tokenVariable: "AZURE_OPENAI_AD_TOKEN",
      defaultModel: "gpt-6.2-sol",
      ...RESELLER,
    },
    "google-vertex": {
      name: "Google Vertex AI",
      api: "google-vertex",
      baseUrl: VERTEX_URL,
      keyVariable: "GOOGLE_CLOUD_API_KEY",
      addressVariables: ["GOOGLE_VERTEX_BASE_URL"],
      isKeyGeneral: true,
      defaultModel: "gemini-3.8-flash",
      ...RESELLER,
    },
    "anthropic-vertex": {
      name: "Claude on Vertex AI",
      api: "anthropic-vertex",
      baseUrl: VERTEX_URL,
      addressVariables: ["ANTHROPIC_VERTEX_BASE_URL"],
      defaultModel: "claude-sonnet-5-6",
      ...RESELLER,
    },
    opencode: opencode("OpenCode Zen", "https://opencode.ai/inference"),
    "opencode-go": opencode("OpenCode Go", "https://opencode.ai/inference/go"),
    cerebras: chat("Cerebras", "CEREBRAS", "https://api.cerebras.ai/v1", "gpt-oss-120b", {
      compat: { maxTokensField: "max_completion_tokens" },
      ...RESELLER,
    }),
    fireworks: {
      name: "Fireworks",
      api: CHAT,
      baseUrl: "https://api.fireworks.ai/inference/v1",
      formatPaths: { [CHAT]: "/v1", "anthropic-messages": "" },
      keyVariable: "FIREWORKS_API_KEY",
      compat: { sendSessionAffinityHeaders: true },
      defaultModel: "accounts/fireworks/models/kimi-k3",
      ...RESELLER,
    },
    together: chat("Together AI", "TOGETHER", "https://api.together.ai/v1", "moonshotai/Kimi-K3", RESELLER),
    baseten: chat("Baseten", "BASETEN", "https://inference.baseten.co/v1", "zai-org/GLM-5.3", RESELLER),
    nvidia: chat(
      "NVIDIA NIM",
      "NVIDIA",
      "https://integrate.api.nvidia.com/v1",
      "nvidia/nemotron-3.5-super-vl-120b-a12b",
      RESELLER,
    ),
    "vercel-ai-gateway": {
      name: "Vercel AI Gateway",
      api: "anthropic-messages",
      baseUrl: "https://ai-gateway.vercel.sh",
      keyVariable: "AI_GATEWAY_API_KEY",
      isKeyGeneral: true,
      compat: { allowEmptySignature: true },
      defaultModel: "zai/glm-5.3",
      ...RESELLER,
    },
    huggingface: {
      name: "Hugging Face",
      api: CHAT,
      baseUrl: "https://router.huggingface.co/v1",
      keyVariable: "HF_TOKEN",
      isKeyGeneral: true,
      defaultModel: "moonshotai/Kimi-K2.7-Code",
      ...RESELLER,
    },
    "cloudflare-workers-ai": {
      name: "Cloudflare Workers AI",
      api: CHAT,
      baseUrl: "https://api.cloudflare.com/client/v4/accounts/{CLOUDFLARE_ACCOUNT_ID}/ai/v1",
      addressParts: ["CLOUDFLARE_ACCOUNT_ID"],
      keyVariable: "CLOUDFLARE_API_KEY",
      isKeyGeneral: true,
      compat: { sendSessionAffinityHeaders: true },
      defaultModel: "@cf/zai-org/glm-5.3",
      ...RESELLER,
    },
    "cloudflare-ai-gateway": {
      name: "Cloudflare AI Gateway",
      api: CHAT,
      baseUrl: "https://gateway.ai.cloudflare.com/v1/{CLOUDFLARE_ACCOUNT_ID}/{CLOUDFLARE_GATEWAY_ID}/compat",
      addressParts: ["CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID"],
      formatPaths: { [CHAT]: "/compat", "openai-responses": "/openai", "anthropic-messages": "/anthropic" },
      keyVariable: "CLOUDFLARE_API_KEY",
      isKeyGeneral: true,
      keyHeader: "cf-aig-authorization",
      defaultModel: "workers-ai/@cf/zai-org/glm-5.3",
      ...RESELLER,
    },
    ollama: {
      name: "Ollama",
      api: "openai-completions",
      baseUrl: "http://127.0.0.1:11434/v1",
      hostVariable: "OLLAMA_HOST",
    },
  }),
);

/** The address for one of a service's formats, given that for any of them. An unknown ending is left as it is. */
export function formatAddress({ formatPaths = {} }: BuiltinProvider, baseUrl: string, api: string): string {
  const address = baseUrl.replace(/\/+$/, "");
  const ending = Object.values(formatPaths).find((path) => address.endsWith(path));
  const wanted = formatPaths[api];
  if (ending === undefined || wanted === undefined) return baseUrl;
  return address.slice(0, address.length - ending.length) + wanted;
}
