import picomatch from "picomatch";
import { portablePath, resolveUserPath } from "../base/paths.ts";

/** Each group in brackets doubles the readings. Any after this many are read as the last of those is. */
const MAX_BRACKET_CHOICES = 5;

/** An escape, a group in brackets, a group in parentheses that is no pattern, or any other special character. */
const TOKEN = /\\.|\[+[^\]/]*\]+|(?<![?*+@!])\([^()|]*\)|\+(?!\()|[()|{}"[\]]/gs;

const escaped = (text: string): string => text.replace(/[[\](){}|+"!]/g, "\\$&");

/**
 * What `glob` may mean. Brackets, braces and parentheses are pattern syntax, and also common in names, as in
 * `app/[lang]/(shop)` or `{{project}}`, so each is read both ways.
 */
function readingsOf(glob: string): string[] {
  const groups = Math.min(glob.match(/\[+[^\]/]*\]+/g)?.length ?? 0, MAX_BRACKET_CHOICES);
  const readings = new Set<string>();
  // The bits of `choice` say what is literal: braces, parentheses, then each group in brackets.
  for (let choice = 0; choice < 4 << groups; choice++) {
    let group = 0;
    const isLiteral = (token: string): boolean => {
      if (token.startsWith("\\")) return false;
      if (/^[{}]$/.test(token)) return (choice & 1) > 0;
      if (/^[()|]$/.test(token)) return (choice & 2) > 0;
      return !/^\[./s.test(token) || (choice & (2 << Math.min(++group, groups))) > 0;
    };
    readings.add(glob.replace(TOKEN, (token) => (isLiteral(token) ? escaped(token) : token)));
  }
  return [...readings];
}

/** A glob with no slash is about a name, one with a slash about the end of a path; `./` ties it to the root. */
export function globMatcher(glob: string, root: string): (name: string, prefix: string) => boolean {
  if (/^!(?!\()/.test(glob)) {
    const rest = glob.slice(1).replace(/\/$/, "");
    const excluded = [rest, `${rest}/**`].map((each) => globMatcher(each, root));
    return (name, prefix) => !excluded.some((matches) => matches(name, prefix));
  }
  const tied = /^(\.\.?|~)?\//.test(glob) ? portablePath(root, resolveUserPath(root, glob)) : undefined;
  if (tied && /^\.\.(\/|$)/.test(tied))
    throw new Error(`The glob ${glob} lies outside ${root}. Give its folder as path.`);
  const whole = (tied === undefined ? `**/${glob}` : tied || "**").replace(/\/$/, "").normalize();
  // picomatch's own matcher makes three objects for each path.
  const patterns = readingsOf(whole).map((each) => picomatch.makeRe(each, { dot: true, posix: true, nonegate: true }));
  const isAboutPath = glob.includes("/");
  return (name, prefix) => {
    const composed = (isAboutPath ? prefix + name : name).normalize();
    return composed === whole || patterns.some((pattern) => pattern.test(composed));
  };
}
