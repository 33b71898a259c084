// As it loads, pi-tui makes a pattern of all emoji (20 ms) and text segmenters (12 ms). A first frame has no emoji, and
// a package that imports it in print mode measures no text. So each becomes a stand-in that is made at first use.
import { readFile } from "node:fs/promises";

const COSTLY = [/\/\^\\p\{RGI_Emoji\}\$\/v/g, /new Intl\.Segmenter\([^()]*\)/g];

const STAND_IN = `
function madeAtFirstUse(make) {
  let made;
  return new Proxy({}, {
    get(_, key) {
      const value = (made ??= make())[key];
      return typeof value === "function" ? value.bind(made) : value;
    },
    getPrototypeOf: () => Object.getPrototypeOf((made ??= make())),
  });
}`;

export const lateValues = {
  name: "late values",
  setup({ onLoad, onEnd }) {
    const missing = new Set(COSTLY);
    onLoad({ filter: /[\\/]pi-tui[\\/]dist[\\/].*\.js$/ }, async ({ path }) => {
      const text = await readFile(path, "utf8");
      const found = COSTLY.filter((pattern) => text.search(pattern) >= 0);
      if (found.length === 0) return undefined;
      for (const pattern of found) missing.delete(pattern);
      return { contents: found.reduce((all, each) => all.replace(each, "madeAtFirstUse(() => $&)"), text) + STAND_IN };
    });
    onEnd(() => ({
      errors: [...missing].map((pattern) => ({ text: `pi-tui no longer has ${pattern}. Drop it here.` })),
    }));
  },
};
