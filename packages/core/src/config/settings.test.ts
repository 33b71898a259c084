import { expect, test } from "vitest";
import { scratch, writeFiles } from "../../../../test/support/scratch.ts";
import { readSettings } from "./settings.ts";

test.each([
  [
    "settings.yaml",
    "theme: dark\nenabledModels:\n  - *sonnet*\n",
    { code: "FILE_SYNTAX", message: expect.stringMatching(/settings.yaml:3:5: .* needs quotes$/) },
  ],
  [
    "settings.json",
    '{ "policy": { "alow": [] } }',
    {
      message: expect.stringMatching(/: "policy.alow" is not a known key$/),
      hint: expect.stringContaining("allow, deny"),
    },
  ],
  [
    "settings.json",
    '{ "packages": [{ "sorce": "a" }] }',
    { message: expect.stringMatching(/: "packages.0.source" is missing$/) },
  ],
])("a slip in %s is named: %j", async (name, text, error) => {
  await expect(readSettings(writeFiles(scratch(), { [name]: text }))).rejects.toMatchObject(error);
});
