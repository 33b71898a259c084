/** In a shorter name, most changes of one letter give another word: lint, into, rust, story, exit. */
const LONG_NAME = 6;
/** Words that are one letter from a long name. */
const WORDS = ["remote", "unable", "tenable", "instill", "starch", "complexion"];

/** What is left of two words without the start and the end that they share. */
function difference(a: string, b: string): [string, string] {
  if (a && a[0] === b[0]) return difference(a.slice(1), b.slice(1));
  return a && a.at(-1) === b.at(-1) ? difference(a.slice(0, -1), b.slice(0, -1)) : [a, b];
}

function isSlipFor(word: string, name: string): boolean {
  if (Math.abs(word.length - name.length) > 1 || WORDS.includes(word)) return false;
  const [typed, meant] = difference(word, name);
  if (typed.length === 2 && typed === [...meant].reverse().join("")) return true;
  const isInflected = [..."sdr"].some((ending) => word === name + ending);
  return name.length >= LONG_NAME && typed.length <= 1 && meant.length <= 1 && !isInflected;
}

/** What to do instead, where a command line that would be a prompt was surely meant as one of the commands `names`. */
export function adviceOn([word = "", ...rest]: readonly string[], names: readonly string[]): string | undefined {
  // Upstream's command, which takes only flags.
  if (word === "config" && rest.every((arg) => arg.startsWith("-")))
    return "Use `pi enable`, `pi disable`, or /extensions in the terminal.";
  const meant = names.find((name) => isSlipFor(word, name));
  return meant && `Did you mean \`pi ${meant}\`?`;
}
