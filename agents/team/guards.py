"""Callbacks that stand between a model and everything else: what it is sent, and what its calls return."""

import json
from typing import Any

from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from agents.diagnosis.findings import shorten
from agents.errors import Refusal
from agents.team.session import FINDINGS
from agents.tools.turn import capped, current

_COORDINATOR_HISTORY = 1200


def text_of(content: types.Content | None) -> str:
    return "".join(part.text or "" for part in (content.parts or [] if content else []) if not part.thought).strip()


def _earlier(events: list[Event], room: int) -> str:
    """The newest things said, without old tool calls, so that a thread of any length fits the window."""
    lines: list[str] = []
    for event in reversed(events):
        if text := text_of(event.content):
            line = shorten(text if event.author == "user" else f"firstfive: {text}", 900)
            if (room := room - len(line)) < 0:
                break
            lines.append(line)
    return "\n".join(reversed(lines))


class Context:
    """Replaces the session's raw history with a short account, and adds the evidence."""

    def __init__(self, history_characters: int) -> None:
        self._room = history_characters

    def __call__(self, callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        turn, routing = current(), callback_context.agent_name == "coordinator"
        past = [
            event for event in callback_context.session.events if event.invocation_id != callback_context.invocation_id
        ]
        question = text_of(callback_context.user_content)
        asked = [
            i
            for i, content in enumerate(llm_request.contents)
            if content.role == "user" and text_of(content) == question
        ]
        sections = {
            "Earlier in this thread": _earlier(past, _COORDINATOR_HISTORY if routing else self._room),
            "Findings of the checks": "" if routing else turn.evidence or callback_context.state.get(FINDINGS, ""),
            "Namespaces in scope": "" if routing else str(turn.reader.scope),
            "Message": question,
        }
        text = "\n\n".join(f"## {title}\n{body}" for title, body in sections.items() if body)
        since = llm_request.contents[asked[-1] + 1 :] if asked else []
        llm_request.contents = [types.UserContent(text), *since]


def route_in_code(callback_context: CallbackContext) -> types.Content | None:
    if not (specialist := current().route):
        return None
    callback_context.actions.transfer_to_agent = specialist
    return types.Content(role="model", parts=[])  # without a Content, ADK ignores the transfer


def before_tool(tool: BaseTool, args: dict[str, Any], tool_context: ToolContext) -> None:
    turn = current()
    if tool.name != "transfer_to_agent":
        turn.calls.append(tool.name)
        words = " ".join(str(value) for value in args.values() if isinstance(value, str))
        turn.on_tool(shorten(turn.reader.redactor.text(f"{tool.name.replace('_', ' ')} {words[:500]}"), 80))


def on_tool_error(
    tool: BaseTool, args: dict[str, Any], tool_context: ToolContext, error: Exception
) -> dict[str, Any] | None:
    """A failed call is something for the model to work around, not the end of the turn."""
    said = str(error) if isinstance(error, Refusal) else f"{tool.name} failed ({type(error).__name__})."
    return {"error": current().reader.redactor.text(said[:2000])}


def clean_result(result: Any) -> dict[str, Any]:
    """For a result that does not come from our own tools."""
    redactor = current().reader.redactor
    parts = result.get("content") if isinstance(result, dict) else None
    text = (
        "\n".join(part.get("text", "") for part in parts)
        if isinstance(parts, list)
        else json.dumps(result, default=str)
    )
    return {"result": capped(redactor.text(text[:60_000].rpartition(" ")[0] if len(text) > 60_000 else text))}
