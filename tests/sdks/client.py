"""Drives the official Python MCP client: client.py COMMAND...

Lists the tools, then makes the tool call on each line of input and prints its result.
"""

import json
import os
import sys

import anyio
from mcp import Client, StdioServerParameters


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
        print(json.dumps({"id": 0, "result": [tool.name for tool in tools]}), flush=True)
        while line := await anyio.to_thread.run_sync(sys.stdin.readline):
            request = json.loads(line)
            result = await client.call_tool(**request["params"])
            fields = result.model_dump(mode="json", by_alias=True, exclude_none=True)
            print(json.dumps({"id": request["id"], "result": fields}), flush=True)


anyio.run(main)
