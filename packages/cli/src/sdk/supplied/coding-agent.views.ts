export { AssistantMessageComponent } from "../../ui/components/assistant-message.ts";
export { BorderedLoader } from "../../ui/components/bordered-loader.ts";
export { CustomEditor } from "../../ui/components/custom-editor.ts";
export { UserMessageComponent } from "../../ui/components/user-message.ts";
export { truncateToVisualLines } from "../../ui/components/visual-lines.ts";
export { keyHint, keyText, rawKeyHint } from "../../ui/keys/hints.ts";
