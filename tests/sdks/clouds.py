"""The official SDK's side of the comparison in `crates/arnese-cloud/tests/it/official_sdk.rs`.

It takes a job as JSON in its argument and prints a list of reports. Every client gets fixed
credentials, so none looks for others, and only those with a loopback address send anything.
"""

import json
import re
import sys

import anthropic
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

KEY_ID, SECRET, TOKEN = "AKIDEXAMPLE", "example-secret", "example-token"
MARKER = {"cache_control": {"type": "ephemeral"}}


def connect(cloud, bearer, place, base_url=None):
    common = {"base_url": base_url, "max_retries": 0}
    if cloud == "Vertex":
        return anthropic.AnthropicVertex(
            project_id="shop", region=place or "eu", access_token=TOKEN, **common
        )
    if cloud == "Foundry":
        key = (
            {"azure_ad_token_provider": lambda: TOKEN} if bearer else {"api_key": TOKEN}
        )
        return anthropic.AnthropicFoundry(resource=place, **key, **common)
    keys = {
        "aws_access_key": KEY_ID,
        "aws_secret_key": SECRET,
        "aws_session_token": TOKEN,
    }
    bedrock = (
        anthropic.AnthropicBedrock
        if cloud == "Runtime"
        else anthropic.AnthropicBedrockMantle
    )
    credential = {"api_key": TOKEN} if bearer else keys
    return bedrock(aws_region=place or "eu-west-1", **credential, **common)


def call(case):
    messages = connect(case["cloud"], case["bearer"], None, case["base_url"]).messages
    # Bedrock's runtime API takes the marker only on a block.
    on_block, on_request = (MARKER, {}) if case["cloud"] == "Runtime" else ({}, MARKER)
    question = {"type": "text", "text": "Che tempo fa a Forlì?", **on_block}
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    request = {
        "model": case["model"],
        "system": [{"type": "text", "text": "Be brief.", **MARKER}],
        "tools": [
            {
                "name": "weather",
                "description": "Get the weather.",
                "input_schema": schema,
            }
        ],
        "messages": [{"role": "user", "content": [question]}],
        "extra_headers": {"anthropic-beta": "a-2026-01-01,b-2026-01-01"},
        **on_request,
    }
    if case["action"] == "count":
        return messages.count_tokens(**request).input_tokens
    if case["action"] == "send":
        return messages.create(max_tokens=2000, **request).to_dict()
    try:
        with messages.stream(max_tokens=2000, **request) as stream:
            return stream.get_final_message().to_dict()
    except anthropic.APIStatusError as error:
        return error.body["error"]


def signature(url, headers, body):
    """What botocore makes of a request that arnese signed, as the server received it."""
    pattern = r"AWS4\S+ Credential=\w+/\d+/([^/]+)/([^/]+)/aws4_request, SignedHeaders=([^,]+),"
    signed = re.match(pattern, headers.get("authorization", ""))
    if not signed:
        return None
    region, service, names = signed.groups()
    assert {"host", "x-amz-date", "x-amz-security-token"} <= set(names.split(";"))
    request = AWSRequest(
        "POST", url, {name: headers[name] for name in names.split(";")}, body.encode()
    )
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials(KEY_ID, SECRET, TOKEN), service, region)
    return signer.signature(
        signer.string_to_sign(request, signer.canonical_request(request)), request
    )


job = json.loads(sys.argv[1])
reports = [
    {"result": call(case), "signature": signature(**case["ours"])}
    for case in job.get("calls", [])
]
for cloud, place in job.get("addresses", []):
    reports.append(str(connect(cloud, True, place).base_url).rstrip("/"))
print(json.dumps(reports))
