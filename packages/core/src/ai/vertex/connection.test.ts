import { expect, test } from "vitest";
import { vertexRoot } from "./connection.ts";

const BUILT_IN = "https://{location}-aiplatform.googleapis.com";

test.each([
  [BUILT_IN, "global", "https://aiplatform.googleapis.com/v1"],
  [BUILT_IN, "eu", "https://aiplatform.eu.rep.googleapis.com/v1"],
  [BUILT_IN, "us", "https://aiplatform.us.rep.googleapis.com/v1"],
  [BUILT_IN, "us-east5", "https://us-east5-aiplatform.googleapis.com/v1"],
  ["https://gateway.example/vertex/", "eu", "https://gateway.example/vertex/v1"],
  ["https://gateway.example/v1beta1", "eu", "https://gateway.example/v1beta1"],
])("%s in %s is %s", (baseUrl, location, root) => {
  expect(vertexRoot(baseUrl, location)).toBe(root);
});

test("a location cannot name another host", () => {
  expect(() => vertexRoot(BUILT_IN, "example.invalid/")).toThrow("is no location");
});
