import { expect, test } from "vitest";
import { takeTerminalRequests } from "./terminal-requests.ts";

test.each([
  "\x07",
  "\x1b]0;A title\x07",
  "\x1b]9;3 tests passed\x07",
  "\x1b]9;4;1;50\x07",
  "\x1b]99;i=1:d=0;Pi\x1b\\",
  "\x1b]99;;Done\x1b\\",
  "\x1b]777;notify;Pi;Ready for input\x07",
])("passes on %j", (sequence) => {
  expect(takeTerminalRequests(`a${sequence}b`)).toEqual({ requests: [{ sequence }], rest: "ab" });
});

test.each([
  ["reads the clipboard", "\x1b]52;c;?\x07"],
  ["runs a program", '\x1b]9;7;"calc"\x07'],
  ["hides that behind a control character", '\x1b]9;\x017;"calc"\x07'],
  ["has the terminal answer", "\x1b]99;i=1:p=?;\x1b\\"],
  ["has it report a click", "\x1b]99;a=report;Click\x1b\\"],
  ["writes a file", "\x1b]1337;File=name=YQ==:YQ==\x07"],
])("drops one that %s", (_, sequence) => {
  expect(takeTerminalRequests(sequence)).toEqual({ requests: [], rest: "" });
});
