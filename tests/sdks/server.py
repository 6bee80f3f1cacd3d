"""A server made with the official Python MCP SDK, which speaks the stateless generation."""

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("versions")


@server.tool()
def protocol(context: Context) -> str:
    """Says which revision of MCP this call came in."""
    return str(context.request_context.protocol_version)


server.run()
