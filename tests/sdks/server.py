"""A server made with the official Python MCP SDK, which speaks the stateless generation.

With --http it serves streamable HTTP on the listening socket that is its standard input.
"""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("versions")


@server.tool()
def protocol(context: Context) -> str:
    """Says which revision of MCP this call came in."""
    return str(context.request_context.protocol_version)


if "--http" in sys.argv:
    config = uvicorn.Config(server.streamable_http_app(), log_level="warning")
    uvicorn.Server(config).run([socket.socket(fileno=0)])
else:
    server.run()
