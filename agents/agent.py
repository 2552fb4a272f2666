"""`adk web agents` and `adk api_server`: the team on loopback, read-only, for reading traces.

The scope is fixed at start: FIRSTFIVE_NAMESPACES, or else the kubeconfig's current namespace.
"""

import asyncio
import os
from pathlib import Path

from google.adk.agents.invocation_context import InvocationContext
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.genai import types

from agents.cluster.connection import Connection
from agents.cluster.reader import Reader
from agents.cluster.redaction import redact
from agents.cluster.scope import Scope
from agents.errors import Refusal
from agents.options import AgentOptions
from agents.team.choice import chosen_models
from agents.team.guards import text_of
from agents.team.roster import build_team
from agents.tools.runbooks import Runbooks
from agents.tools.turn import Turn, begin


class _FixedScope(BasePlugin):
    def __init__(self) -> None:
        super().__init__("fixed_scope")
        self._connection = Connection()
        names = os.environ.get("FIRSTFIVE_NAMESPACES") or self._connection.namespace or "default"
        self._scope = Scope(tuple(names.replace(",", " ").split()))
        folder = os.environ.get("FIRSTFIVE_RUNBOOKS")
        self._runbooks = Runbooks(Path(folder) if folder else None)

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> types.Content:
        await asyncio.to_thread(self._runbooks.refresh)
        begin(Turn(Reader(self._connection, self._scope), runbooks=self._runbooks.find))
        return types.UserContent(redact(text_of(user_message)))

    async def close(self) -> None:
        await self._connection.aclose()


if not (_models := chosen_models(AgentOptions())):
    raise Refusal("ADK's own tools need a model. Set GOOGLE_API_KEY, or FIRSTFIVE_MODEL.")
root_agent = build_team(_models, AgentOptions())
app = App(name="agents", root_agent=root_agent, plugins=[_FixedScope()])
