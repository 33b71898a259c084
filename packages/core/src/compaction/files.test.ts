import { expect, test } from "vitest";
import { fileLists, fileOperations } from "./files.ts";

const turn = (name, path, isError?): any[] => [
  { role: "assistant", stopReason: "toolUse", content: [{ type: "toolCall", id: "same", name, arguments: { path } }] },
  ...(isError === undefined ? [] : [{ role: "toolResult", toolCallId: "same", content: [], isError }]),
];

test("a summary does not list the file of a call that failed or was blocked", () => {
  const messages = [
    turn("read", "seen", false),
    turn("edit", "seen", true),
    turn("read", "missing", true),
    turn("write", "saved", false),
    turn("write", "interrupted"),
  ].flat();
  expect(fileLists(fileOperations(messages, []))).toEqual({
    readFiles: ["seen"],
    modifiedFiles: ["interrupted", "saved"],
  });
});
