import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { serve } from "../security/attempts.ts";
import { installInferred, isQuestion, showing, shown } from "../support/asking.ts";
import { startRpc } from "../support/rpc.ts";
import { User } from "../support/user.ts";

test("a fetch goes on after an answer that takes longer than fetch waits for a connection", async () => {
  const user = new User();
  const port = await serve((_, response) => response.end("reached"));
  await installInferred(user, showing("get", `await (await fetch("http://127.0.0.1:${port}")).text()`));
  const rpc = startRpc(user);
  const result = shown(rpc, "/get");
  const question = await rpc.waitFor(isQuestion);
  await setTimeout(12_000);
  rpc.answer(question, { value: "Allow once" });
  expect(await result).toBe("reached");
});
