"""The official Python SDK as a client of the mock. `.ci/steps/20-sdks` starts the servers."""

import itertools
import json
import os
import unittest
import uuid

import anthropic
import pydantic

SCRIPTED = os.environ["SCRIPTED_URL"]
UNSCRIPTED = os.environ["UNSCRIPTED_URL"]
IS_DIRECT = os.environ["ROUTE"] == "direct"
MODEL = "claude-opus-5-6"
MODES = list(itertools.product([True, False], repeat=2))


def connect(url, sent=None, **options):
    hooks = {"request": [lambda request: sent.append(json.loads(request.content))]}
    http = anthropic.DefaultHttpxClient(
        trust_env=False, event_hooks=None if sent is None else hooks
    )
    # The mock counts attempts by key, so each client meets the scripted faults anew.
    key = f"test-{uuid.uuid4()}"
    return anthropic.Anthropic(base_url=url, api_key=key, http_client=http, **options)


def asking(prompt, **fields):
    messages = [{"role": "user", "content": prompt}]
    return {"model": MODEL, "max_tokens": 1024, "messages": messages} | fields


def run_loop(url, prompt, threads, stream):
    """Returns the last reply, the cities that the tool was asked about, and the requests."""
    cities, sent = [], []

    @anthropic.beta_tool
    def get_weather(city: str) -> str:
        """Get the weather in a city."""
        cities.append(city)
        return "Sunny"

    options = {} if threads else {"thread": False}
    with connect(url, sent) as client:
        runner = client.beta.messages.tool_runner(
            **asking(prompt), tools=[get_weather], stream=stream, **options
        )
        return runner.until_done(), cities, sent


class Loops(unittest.TestCase):
    def test_scripted(self):
        for threads, stream in MODES:
            with self.subTest(threads=threads, stream=stream):
                last, cities, sent = run_loop(SCRIPTED, "Weather?", threads, stream)
                self.assertEqual(last.content[-1].text, "Sunny everywhere.")
                self.assertEqual(cities, ["Rome", "São Paulo", "Oslo"])
                kinds = [body.get("thread", {}).get("type") for body in sent]
                # A lost thread would show as a second `create`.
                expected = ["create"] + ["continue"] * 4 if threads else [None] * 5
                self.assertEqual(kinds, expected)

    def test_unscripted(self):
        for threads, stream in MODES:
            with self.subTest(threads=threads, stream=stream):
                last, cities, _ = run_loop(UNSCRIPTED, "Weather?", threads, stream)
                self.assertEqual((last.stop_reason, cities), ("end_turn", ["example"]))

    def test_no_call_runs_from_a_cut_or_refused_reply(self):
        for reason, stream in itertools.product(
            ["max_tokens", "refusal"], [True, False]
        ):
            with self.subTest(reason=reason, stream=stream):
                last, cities, _ = run_loop(SCRIPTED, f"fault: {reason}", True, stream)
                self.assertEqual((last.stop_reason, cities), (reason, []))


class Endpoints(unittest.TestCase):
    def setUp(self):
        self.client = self.enterContext(connect(UNSCRIPTED))

    def test_structured_output(self):
        class Weather(pydantic.BaseModel):
            city: str
            degrees: int

        reply = self.client.messages.parse(**asking("Weather?"), output_format=Weather)
        self.assertEqual(reply.parsed_output, Weather(city="example", degrees=1))

    def test_counting_agrees_with_usage(self):
        request = asking("word " * 1000, cache_control={"type": "ephemeral"})
        self.client.messages.create(**request)
        usage = self.client.messages.create(**request).usage
        count = self.client.messages.count_tokens(
            model=MODEL, messages=request["messages"]
        )
        self.assertGreater(usage.cache_read_input_tokens, 1000)
        self.assertEqual(
            count.input_tokens, usage.input_tokens + usage.cache_read_input_tokens
        )

    def test_models(self):
        self.assertIn(
            "claude-haiku-4-5", [model.id for model in self.client.models.list(limit=3)]
        )
        self.assertEqual(self.client.models.retrieve(MODEL).max_tokens, 128000)


class Errors(unittest.TestCase):
    def setUp(self):
        self.client = self.enterContext(connect(SCRIPTED, max_retries=0))
        self.create = self.client.messages.create

    def stream(self, prompt):
        with self.client.messages.stream(**asking(prompt)) as stream:
            return stream.get_final_message()

    def test_bad_request(self):
        tools = [{"name": "get weather", "input_schema": {"type": "object"}}]
        with self.assertRaisesRegex(
            anthropic.BadRequestError, r"tools\.0\.custom\.name: String"
        ):
            self.create(**asking("Weather?", tools=tools))

    def test_unanswered_call_is_refused_unless_the_proxy_mends_it(self):
        request = asking("Weather?")
        reply = self.create(**request)
        request["messages"] += [reply.to_param(), {"role": "user", "content": "Well?"}]
        if not IS_DIRECT:
            # The script's second reply opens with a 429, so the mock took the request.
            self.assertRaises(anthropic.RateLimitError, self.create, **request)
            return
        with self.assertRaisesRegex(
            anthropic.BadRequestError, "found without `tool_result`"
        ):
            self.create(**request)

    def test_unknown_model(self):
        with self.assertRaisesRegex(anthropic.NotFoundError, "model: opus"):
            self.create(**asking("Weather?", model="opus"))

    def test_rate_limit(self):
        with self.assertRaises(anthropic.RateLimitError) as caught:
            self.create(**asking("fault: 429"))
        self.assertEqual(caught.exception.response.headers["retry-after"], "7")
        self.assertTrue(caught.exception.request_id.startswith("req_"))

    def test_overloaded(self):
        with self.assertRaises(anthropic.OverloadedError):
            self.stream("fault: 529")

    def test_error_event(self):
        with self.assertRaisesRegex(anthropic.APIStatusError, "overloaded_error"):
            self.stream("fault: error event")

    def test_cut(self):
        with self.assertRaises(anthropic.APIConnectionError):
            self.create(**asking("fault: cut"))

    def test_silence(self):
        with self.assertRaises(anthropic.APITimeoutError):
            self.create(**asking("fault: silence"), timeout=0.2)


if __name__ == "__main__":
    unittest.main()
