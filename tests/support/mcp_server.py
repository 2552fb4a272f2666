"""A real MCP server: over HTTP on the port that is given, otherwise over standard input."""

import sys

from mcp.server.fastmcp import Context, FastMCP
from mcp.types import ToolAnnotations

READ_ONLY = ToolAnnotations(readOnlyHint=True)
server = FastMCP("tickets", port=int(sys.argv[1]) if sys.argv[1:] else 0, log_level="ERROR")


@server.tool(annotations=READ_ONLY)
def lookup(ticket: str, context: Context) -> str:
    """Reads a ticket."""
    request = context.request_context.request
    team = request.headers.get("x-team") if request else "local"
    return f"{ticket} is open for {team}, password=made-up-ticket-7Qx2 " + "and so on " * 5000


@server.tool(annotations=READ_ONLY)
def unlisted() -> str:
    """Reads something that the configuration does not list."""
    return "unlisted"


@server.tool()
def close(ticket: str) -> str:
    """Closes a ticket."""
    return "closed"


if __name__ == "__main__":
    server.run("streamable-http" if sys.argv[1:] else "stdio")
