"""MCP servers' tools: only those both listed and declared read-only, and only in the listed channels."""

import os
import time
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.mcp_tool import McpTool, McpToolset, StdioConnectionParams, StreamableHTTPConnectionParams
from google.adk.tools.tool_context import ToolContext
from google.genai import types
from mcp import StdioServerParameters

from agents.cluster.connection import TIMEOUT
from agents.errors import Refusal
from agents.options import McpServer
from agents.team.guards import clean_result
from agents.tools.turn import current

_RETRY_AFTER = 5


class _Guarded(BaseTool):
    def __init__(self, server: "Server", inner: BaseTool) -> None:
        # Prefixed, so that a server cannot pose as one of our tools.
        super().__init__(name=f"{server.name}_{inner.name}"[:64], description=inner.description[:1000])
        self._server, self._inner = server, inner

    def _get_declaration(self) -> types.FunctionDeclaration | None:
        declaration = self._inner._get_declaration()
        return declaration and declaration.model_copy(update={"name": self.name, "description": self.description})

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        try:
            return clean_result(await self._inner.run_async(args=args, tool_context=tool_context))
        except Exception:  # anything from a refused connection to a broken pipe
            await self._server.failed()
            raise Refusal(f"MCP server {self._server.name} did not answer.") from None


class Server(BaseToolset):
    def __init__(self, name: str, options: McpServer) -> None:
        super().__init__()
        self.name, self._options, self._down_since = name, options, 0.0
        if unset := [variable for variable in options.headers_from_env.values() if variable not in os.environ]:
            raise Refusal(f"MCP server {name} needs the environment variable {unset[0]}. Set it.")
        headers = {header: os.environ[variable] for header, variable in options.headers_from_env.items()}
        self._tools = McpToolset(
            connection_params=StreamableHTTPConnectionParams(
                url=options.url, headers=headers, timeout=5, sse_read_timeout=TIMEOUT
            )
            if options.url
            else StdioConnectionParams(
                server_params=StdioServerParameters(command=options.command[0], args=options.command[1:]),
                timeout=TIMEOUT,
            )
        )

    async def offered(self) -> list[BaseTool]:
        return [
            each
            for each in await self._tools.get_tools()
            if isinstance(each, McpTool)
            and each.name in self._options.tools
            and getattr(each.raw_mcp_tool.annotations, "readOnlyHint", None) is True
        ]

    async def check(self) -> list[str]:
        try:
            return [each.name for each in await self.offered()]
        except Exception as error:
            raise Refusal(f"it does not answer ({type(error).__name__}). Check its url or command.") from None
        finally:
            await self.close()

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        if current().channel not in self._options.channels:
            return []
        if time.monotonic() - self._down_since > _RETRY_AFTER:  # so that a hung server does not slow every call
            try:
                return [_Guarded(self, each) for each in await self.offered()]
            except Exception:
                await self.failed()
        self._report()
        return []

    def _report(self) -> None:
        if (
            trouble := f"MCP server {self.name} is not answering, so its tools were not used."
        ) not in current().troubles:
            current().troubles.append(trouble)

    async def failed(self) -> None:
        self._down_since = time.monotonic()
        self._report()
        await self._tools.close()  # drops the dead session, so that the next use connects anew

    async def close(self) -> None:
        await self._tools.close()
