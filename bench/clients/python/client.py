"""The official Python SDK's tool runner. The job is described in workload/src/lib.rs."""

import asyncio
import json
import sys
from typing import Annotated

from anthropic import AsyncAnthropic, beta_async_tool
from pydantic import Field

job = json.loads(sys.argv[1])
client = AsyncAnthropic()


async def search(query: str, limit: Annotated[int, Field(ge=1, le=100)]) -> str:
    if query.startswith("sleep "):
        await asyncio.sleep(int(query.removeprefix("sleep ")) / 1000)
    return f"{len(query):07} {job['found']}"


tools = [beta_async_tool(search, **tool) for tool in job["tools"]]


async def converse() -> str:
    runner = client.beta.messages.tool_runner(
        model=job["model"],
        max_tokens=job["max_tokens"],
        system=job["system"],
        messages=[{"role": "user", "content": job["prompt"]}],
        tools=tools,
        stream=True,
        run_tools_eagerly=job["overlap"],
    )
    reply = await runner.until_done()
    return "".join(block.text for block in reply.content if block.type == "text")


async def main() -> None:
    runs = (converse() for _ in range(job["conversations"]))
    print(*await asyncio.gather(*runs), sep="\n")


asyncio.run(main())
