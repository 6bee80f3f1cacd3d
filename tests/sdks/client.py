"""Drives the official Python MCP client: client.py COMMAND...

Lists the tools, then makes the request on each line of input and prints its result.
A subscription's updates are printed as they come.
"""

import json
import os
import sys
from typing import Any

import anyio
from anyio.abc import TaskStatus
from mcp import Client, StdioServerParameters
from mcp.shared.subscriptions import ResourceUpdated
from mcp.types import PromptReference, ResourceTemplateReference
from pydantic import BaseModel


def show(request_id: int | str, result: object) -> None:
    print(json.dumps({"id": request_id, "result": result}), flush=True)


async def follow(client: Client, uri: str, *, task_status: TaskStatus[None]) -> None:
    async with client.listen(resource_subscriptions=[uri]) as subscription:
        task_status.started()
        async for event in subscription:
            if isinstance(event, ResourceUpdated):
                show("updated", event.uri)


async def ask(client: Client, method: str, params: dict[str, Any]) -> BaseModel:
    match method:
        case "prompts/list":
            return await client.list_prompts()
        case "prompts/get":
            return await client.get_prompt(**params)
        case "resources/list":
            return await client.list_resources()
        case "resources/templates/list":
            return await client.list_resource_templates()
        case "resources/read":
            return await client.read_resource(**params)
        case "completion/complete" if "name" in params["ref"]:
            return await client.complete(PromptReference(**params["ref"]), params["argument"])
        case "completion/complete":
            template = ResourceTemplateReference(**params["ref"])
            return await client.complete(template, params["argument"])
        case _:
            return await client.call_tool(**params)


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    async with Client(server) as client, anyio.create_task_group() as subscriptions:
        show(0, [tool.name for tool in (await client.list_tools()).tools])
        while line := await anyio.to_thread.run_sync(sys.stdin.readline):
            request = json.loads(line)
            if request["method"] == "resources/subscribe":
                await subscriptions.start(follow, client, request["params"]["uri"])
                show(request["id"], {})
                continue
            result = await ask(client, request["method"], request["params"])
            show(request["id"], result.model_dump(mode="json", by_alias=True, exclude_none=True))
        subscriptions.cancel_scope.cancel()


anyio.run(main)
