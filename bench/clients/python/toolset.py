"""The official Python SDK's agent toolset. The arguments are described in harness/src/tools.rs."""

import asyncio
import sys
import time

from anthropic.lib.tools.agent_toolset import (
    AgentToolContext,
    beta_bash_tool,
    beta_edit_tool,
    beta_read_tool,
)

TOOLS = {"echo": beta_bash_tool, "view": beta_read_tool, "replace": beta_edit_tool}


async def main(workspace: str, operation: str, calls: int, line: int) -> None:
    async with AgentToolContext(workdir=workspace, max_file_bytes=None) as context:
        tool = TOOLS[operation](context)
        for index in range(calls):
            old, new = f"version {index};", f"version {index + 1};"
            inputs = {
                "echo": {"command": "echo version 0"},
                "view": {"file_path": "file", "view_range": [line - 99, line]},
                "replace": {"file_path": "file", "old_string": old, "new_string": new},
            }
            started = time.perf_counter()
            output = await tool.call(inputs[operation])
            print(time.perf_counter() - started)
            assert operation == "replace" or "version" in str(output), output


asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])))
