import { expect, test } from "vitest";
import { azureAddress } from "../../models/azure-resource.ts";
import { deploymentName, responsesRoot } from "./address.ts";

const V1 = "/openai/v1?api-version=v1";

test.each([
  ["mine", `https://mine.openai.azure.com${V1}`],
  [" mine.openai.azure.com\r", `https://mine.openai.azure.com${V1}`],
  ["https://mine.openai.azure.com/", `https://mine.openai.azure.com${V1}`],
  ["https://mine.openai.azure.us/openai/", `https://mine.openai.azure.us${V1}`],
  ["https://mine.services.ai.azure.com/openai/v1/", `https://mine.services.ai.azure.com${V1}`],
  ["https://mine.services.ai.azure.com/api/projects/p", `https://mine.services.ai.azure.com/api/projects/p${V1}`],
  [
    "https://mine.cognitiveservices.azure.com/openai/responses?api-version=2025-04-01-preview",
    `https://mine.cognitiveservices.azure.com${V1}`,
  ],
  [
    "https://mine.openai.azure.com/openai/deployments/d/chat/completions?api-version=2024-10-21",
    `https://mine.openai.azure.com${V1}`,
  ],
  [
    "https://gateway.example/ai/responses?team=a&api-version=preview",
    "https://gateway.example/ai?team=a&api-version=preview",
  ],
])("%j is the root %s", (given, root) => {
  expect(responsesRoot(azureAddress(given)!, undefined).href).toBe(root);
});

test.each([
  ["preview", "/openai/v1?api-version=preview"],
  ["2025-04-01-preview", "/openai?api-version=2025-04-01-preview"],
  ["2024-10-21", V1],
])("the version %s is asked for at %s", (version, path) => {
  expect(responsesRoot("https://mine.openai.azure.com", version).href).toBe(`https://mine.openai.azure.com${path}`);
});

test("a map of deployments may have spaces and a last comma, and a broken entry is named", () => {
  expect(["a", "b", "c"].map((id) => deploymentName(id, "a=one, b = two,"))).toEqual(["one", "two", "c"]);
  expect(() => deploymentName("a", "a:one")).toThrow('has "a:one" where MODEL=DEPLOYMENT belongs');
});
