import { expect, test } from "vitest";
import { programsOf, wordsOf } from "./shell-line.ts";

test.each([
  ["git status", ["git"]],
  ["git log --format='%H | $(x)' 2>/dev/null | head -1", ["git", "head"]],
  ['cd "a b" && ls *.ts "$HOME" 2>&1 || true', ["ls"]],
  ["command -v rg >/dev/null", []],
  ["g\\it 'a'\n'./run' ", ["git", "./run"]],
])("%j starts %j", (line, programs) => {
  expect(programsOf(line)).toEqual(programs);
});

test.each([
  "git $(rm x)",
  'git "`rm x`"',
  "git log > notes",
  "git log >/dev/null/../x",
  "git log & rm x",
  "$EDITOR file",
  "PATH=. git",
  "echo ~/*",
  "eval git",
  "command rm x",
  "(rm x)",
  "git <(rm x)",
  "git # '\nrm x #'",
  "cd /tmp; ./run",
  "git 'open",
  "g?t",
])("%j takes the shell", (line) => {
  expect(programsOf(line)).toBeUndefined();
});

test("a shell that is given one plain command is looked through", () => {
  expect(wordsOf("/bin/sh", ["-c", `open "a \\"b\\"" 'c d'`])).toEqual(["open", 'a "b"', "c d"]);
  expect(wordsOf("sh", ["-c", "open $URL"])).toEqual(["sh", "-c", "open $URL"]);
});
