// The official TypeScript SDK as a client of the mock. `.ci/steps/20-sdks` starts the servers.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import Anthropic, * as errors from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";

const { SCRIPTED_URL, UNSCRIPTED_URL, ROUTE } = process.env;
assert(SCRIPTED_URL && UNSCRIPTED_URL, "the servers' URLs are given");
const MODEL = "claude-opus-5-6";

// The mock counts attempts by key, so each client meets the scripted faults anew.
const connect = (baseURL, options) => new Anthropic({ baseURL, apiKey: `test-${randomUUID()}`, ...options });
const asking = (content, fields) => ({ model: MODEL, max_tokens: 1024, messages: [{ role: "user", content }], ...fields });

async function runLoop(url, prompt, threads, stream) {
  const cities = [];
  const sent = [];
  const weather = betaTool({
    name: "get_weather",
    description: "Get the weather in a city.",
    inputSchema: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
    run({ city }) {
      cities.push(city);
      return "Sunny";
    },
  });
  const client = connect(url, {
    fetch(address, request) {
      sent.push(JSON.parse(request.body));
      return fetch(address, request);
    },
  });
  const fields = { tools: [weather], stream, ...(threads ? {} : { thread: false }) };
  const last = await client.beta.messages.toolRunner(asking(prompt, fields)).runUntilDone();
  return { last, cities, sent };
}

for (const stream of [true, false]) {
  for (const threads of [true, false]) {
    test(`a scripted loop, threads ${threads}, stream ${stream}`, async () => {
      const { last, cities, sent } = await runLoop(SCRIPTED_URL, "Weather?", threads, stream);
      assert.equal(last.content.at(-1).text, "Sunny everywhere.");
      assert.deepEqual(cities, ["Rome", "São Paulo", "Oslo"]);
      // A lost thread would show as a second `create`.
      const expected = threads ? ["create", ...Array(4).fill("continue")] : Array(5).fill(undefined);
      assert.deepEqual(sent.map((body) => body.thread?.type), expected);
    });

    test(`an unscripted loop, threads ${threads}, stream ${stream}`, async () => {
      const { last, cities } = await runLoop(UNSCRIPTED_URL, "Weather?", threads, stream);
      assert.deepEqual([last.stop_reason, cities], ["end_turn", ["example"]]);
    });
  }

  for (const reason of ["max_tokens", "refusal"]) {
    test(`no call runs after ${reason}, stream ${stream}`, async () => {
      const { last, cities } = await runLoop(SCRIPTED_URL, `fault: ${reason}`, true, stream);
      assert.deepEqual([last.stop_reason, cities], [reason, []]);
    });
  }
}

test("counting and models", async () => {
  const client = connect(UNSCRIPTED_URL);
  const request = asking("Hello");
  const { usage } = await client.messages.create(request);
  const count = await client.messages.countTokens({ model: MODEL, messages: request.messages });
  assert.equal(count.input_tokens, usage.input_tokens);
  const ids = [];
  for await (const model of client.models.list({ limit: 3 })) ids.push(model.id);
  assert(ids.includes("claude-haiku-4-5"));
});

const messages = () => connect(SCRIPTED_URL, { maxRetries: 0 }).messages;
const failsWith = (reply, type, text) =>
  assert.rejects(reply, (error) => {
    assert(error instanceof type, error);
    assert.match(error.message, text);
    return true;
  });

test("a bad request", () => {
  const tools = [{ name: "get weather", input_schema: { type: "object" } }];
  return failsWith(messages().create(asking("Weather?", { tools })), errors.BadRequestError, /tools\.0\.custom\.name: String/);
});

test("an unanswered call is refused unless the proxy mends it", async () => {
  const request = asking("Weather?");
  const { content } = await messages().create(request);
  request.messages.push({ role: "assistant", content }, { role: "user", content: "Well?" });
  const reply = messages().create(request);
  if (ROUTE === "direct") return failsWith(reply, errors.BadRequestError, /found without `tool_result`/);
  // The script's second reply opens with a 429, so the mock took the request.
  return failsWith(reply, errors.RateLimitError, /rate limit/);
});

test("an unknown model", () =>
  failsWith(messages().create(asking("Weather?", { model: "opus" })), errors.NotFoundError, /model: opus/));

test("a rate limit", () =>
  assert.rejects(
    messages().create(asking("fault: 429")),
    (error) => error instanceof errors.RateLimitError && error.headers.get("retry-after") === "7",
  ));

test("an overload", () =>
  failsWith(messages().stream(asking("fault: 529")).finalMessage(), errors.OverloadedError, /Overloaded/));

test("an error event", () =>
  failsWith(messages().stream(asking("fault: error event")).finalMessage(), errors.APIError, /overloaded_error/));

test("a cut", () => failsWith(messages().stream(asking("fault: cut")).finalMessage(), errors.AnthropicError, /terminated|Connection/));

test("silence", () =>
  failsWith(messages().create(asking("fault: silence"), { timeout: 200 }), errors.APIConnectionTimeoutError, /timed out/));
