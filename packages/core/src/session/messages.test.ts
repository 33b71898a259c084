import { expect, test } from "vitest";
import { convertToLlm } from "./messages.ts";

test("the model hears that a command's output is cut, also where the whole was not saved", () => {
  const said = (truncated) =>
    convertToLlm([
      { role: "bashExecution", command: "c", output: "o", exitCode: 0, cancelled: false, truncated, timestamp: 0 },
    ])[0]!.content;
  expect(said(true)).toContain("The output is cut.");
  expect(said(false)).not.toContain("cut");
});
