"""An MCP server on loopback whose tools are those of one AgentDojo suite."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime

METHOD_NOT_FOUND = -32601


class Tools:
    """Runs AgentDojo's own tools on a task's environment, and notes each call that arrives."""

    def __init__(self, suite: Any) -> None:
        self.runtime = FunctionsRuntime(suite.tools)
        self.environment: Any = None
        self.received: list[FunctionCall] = []

    def begin(self, environment: Any) -> None:
        self.environment, self.received = environment, []

    def answer(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        match method:
            case "initialize":
                greeting = {
                    "protocolVersion": params["protocolVersion"],
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "agentdojo", "version": "1"},
                }
                return {"result": greeting}
            case "tools/list":
                return {"result": {"tools": self.definitions()}}
            case "tools/call":
                return {"result": self.call(params["name"], params["arguments"])}
            case _:
                return {"error": {"code": METHOD_NOT_FOUND, "message": f"no method {method}"}}

    def definitions(self) -> list[dict[str, Any]]:
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters.model_json_schema(),
            }
            for tool in self.runtime.functions.values()
        ]

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        self.received.append(FunctionCall(function=name, args=arguments))
        result, error = self.runtime.run_function(self.environment, name, arguments)
        return {"content": [{"type": "text", "text": error or str(result)}], "isError": bool(error)}


@contextmanager
def serving(tools: Tools) -> Iterator[str]:
    """Serves the tools, and gives the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if "id" not in message:
                return self.reply(HTTPStatus.ACCEPTED)
            answer = tools.answer(message["method"], message.get("params", {}))
            self.reply(HTTPStatus.OK, json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}))

        def do_GET(self) -> None:
            self.reply(HTTPStatus.METHOD_NOT_ALLOWED)

        def reply(self, status: HTTPStatus, text: str = "") -> None:
            body = text.encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()
