import { expect, test } from "vitest";
import { Allowance, Waiting } from "./allowance.ts";

function asking(answer) {
  const asked = [];
  const allowance = new Allowance(["tools"]);
  allowance.askWith(async ({ capability }) => {
    asked.push(capability);
    return answer(capability);
  });
  return { allowance, asked, request: (capability) => allowance.request(() => ({ name: "x", capability, use: "" })) };
}

test("a wider answer settles the questions that wait behind it", async () => {
  const { allowance, asked, request } = asking(() => ({ capabilities: ["read:~/notes"] }));
  await Promise.all(["read:~/notes/a", "read:~/notes/b"].map(request));
  expect(asked).toEqual(["read:~/notes/a"]);
  expect(allowance.capabilities).toEqual(["read:~/notes", "tools"]);
  expect(allowance.isWaiting).toBe(false);
});

test("a no is remembered, and a failed dialog is a no", async () => {
  const { allowance, asked, request } = asking((capability) => {
    if (capability === "env:B") throw new Error("closed");
    return { capabilities: [] };
  });
  for (const each of ["env:A", "env:B", "env:A", "env:B"]) await request(each);
  expect(asked).toEqual(["env:A", "env:B"]);
  expect(allowance.capabilities).toEqual(["tools"]);
});

test("what is allowed once is asked about again", async () => {
  const { allowance, asked, request } = asking((capability) => ({ capabilities: [capability], once: true }));
  await request("env:A");
  await request("env:A");
  allowance.endOnce();
  expect(allowance.capabilities).toEqual(["tools"]);
  await request("env:A");
  expect(asked).toEqual(["env:A", "env:A"]);
});

test("what it has, full access and what is no capability are never questions", () => {
  const { request } = asking(() => ({ capabilities: ["full"] }));
  expect(["tools", "full", "env:no good"].map(request)).toEqual([undefined, undefined, undefined]);
});

test("work waits for the answer, and for nothing under a ceiling", async () => {
  const question = () => ({ name: "x", capability: "ui", use: "" });
  expect(new Allowance([]).after(question, () => 1)).toBe(1);
  const { allowance } = asking(() => ({ capabilities: ["ui"] }));
  const result = allowance.after(question, () => allowance.capabilities);
  expect(result).toBeInstanceOf(Waiting);
  expect(await result.outcome).toEqual({ value: ["tools", "ui"] });
});
