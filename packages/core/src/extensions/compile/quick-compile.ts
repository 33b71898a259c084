// Most modules need only their types blanked and their imports rewritten. Editing the text for that takes a fifth of the
// time that Babel takes, and saves loading it. Babel has the rest, and words every error.

// The parser is imported whole, so that the bundle can put off loading it (cli/scripts/deferred.js).
import parser, { type ParserPlugin } from "@babel/parser";
import type { TransformOptions } from "jiti";
import { Edits, NeedsBabel } from "./edits.ts";
import { eraseTypes } from "./erase-types.ts";
import { linkModule } from "./link-module.ts";

/** Code that behaves as that of jiti's Babel does, or nothing where it takes Babel. */
export function quickCompile(input: TransformOptions): string | undefined {
  const { source, filename, ts, async: isAsync = false, jsx, interopDefault, babel = {} } = input;
  // jiti's variables can ask for these.
  if (!filename || jsx || !interopDefault || Object.keys(babel).length > 0) return undefined;
  try {
    const plugins: ParserPlugin[] = ts ? ["typescript"] : [];
    const options = { plugins, attachComment: false, createParenthesizedExpressions: true };
    const { program } = parser.parse(source, { sourceType: "module", ...options });
    const edits = new Edits(source);
    if (program.interpreter) edits.erase(program.interpreter);
    const typeNames = ts ? eraseTypes(edits, program) : undefined;
    return linkModule(edits, program, { filename, isAsync, typeNames });
  } catch (error) {
    if (error instanceof NeedsBabel || error instanceof SyntaxError || error instanceof RangeError) return undefined;
    throw error;
  }
}
