// Captures the README's picture from the built CLI in tmux. The model is scripted; its tools run for real.
// Usage, with Node 24: node scripts/readme-picture.js [OUT.svg|OUT.png] [--light] [--columns N]
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { listenAsModel } from "../test/peers/model-server-http.ts";
import { inRepository, pictureTerminal } from "./picture-terminal.js";
import { savePicture } from "./screenshot.js";

const { values, positionals } = parseArgs({
  options: { light: { type: "boolean" }, columns: { type: "string", default: "88" } },
  allowPositionals: true,
});

const FILES = {
  "price.mjs": "export function total(items) {\n  return items.reduce((sum, item) => sum + item.price);\n}\n",
  "check.mjs": 'import { total } from "./price.mjs";\nconsole.log("empty cart:", total([]));\n',
};
const usage = { input: 14_000, output: 180 };
const edits = [{ oldText: "item.price)", newText: "item.price, 0)" }];
const model = await listenAsModel([
  {
    thinking: "reduce has no starting value, so an empty list throws.",
    calls: [{ name: "edit", args: { path: "price.mjs", edits } }],
    usage,
  },
  { calls: [{ name: "bash", args: { command: "node check.mjs" } }], usage },
  {
    text: "Fixed: the sum now **starts at zero**, so `total` takes any cart.\n\n```js\nconst due = total([{ price: 4 }, { price: 5 }]); // 9\n```",
    usage,
  },
]);

const { home, project, tmux, startPi, waitFor, close } = pictureTerminal();
try {
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(project, name), text);
  const cost = { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 };
  model.configure({ agentDir: join(home, ".pi/agent") }, undefined, { reasoning: true, contextWindow: 200_000, cost });
  startPi(values.columns, "--use-theme", values.light ? "light" : "dark");
  await waitFor((screen) => screen.includes("% of"));
  tmux("send-keys", "Checkout crashes when the cart is empty. Fix it.", "Enter");
  // The keyword has a colour of its own once the highlighter has loaded.
  const capture = await waitFor((screen) => screen.includes("const\x1b") && !screen.includes("Working"));
  savePicture(positionals[0] ?? inRepository("docs/terminal.svg"), capture, values);
} finally {
  close();
  await model.close();
}
