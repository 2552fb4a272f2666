"""A scripted model in Gemini's, OpenAI's and Anthropic's wire formats. It shows plumbing, never accuracy."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

from bot.demo.limits import walk

KEY = "made-up-model-key"
WINDOW = 200_000  # bytes


@dataclass
class Request:
    agent: str
    message: str
    tools: list
    results: list  # of this turn's tool calls, as text
    raw: str
    path: str


@dataclass
class Reply:
    text: str = ""
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    status: int = 200
    wait: float = 0
    garbage: bool = False


def call(tool, **arguments):
    return Reply(tool=tool, arguments=arguments)


def to(agent):
    return call("transfer_to_agent", agent_name=agent)


def script(agent, *steps):
    """Routes to one specialist, who then gives these replies in turn. A step may be a function of the request."""

    def reply(request):
        if request.agent == "coordinator":
            return to(agent)
        step = steps[min(len(request.results), len(steps) - 1)]
        step = step(request) if callable(step) else step
        return Reply(step) if isinstance(step, str) else step

    return reply


def _gemini(body, reply, tokens):
    part = {"functionCall": {"name": reply.tool, "args": reply.arguments}} if reply.tool else {"text": reply.text}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 10, "totalTokenCount": tokens + 10}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


def _openai(body, reply, tokens):
    asked = {each["id"] for message in body["messages"] for each in message.get("tool_calls") or []}
    if asked != {each["tool_call_id"] for each in body["messages"] if each["role"] == "tool"}:
        raise web.HTTPBadRequest(text="tool calls and tool messages do not pair up")
    function = {
        "id": f"call_{tokens}",
        "type": "function",
        "function": {"name": reply.tool, "arguments": json.dumps(reply.arguments)},
    }
    message = {"role": "assistant", "content": reply.text or None} | ({"tool_calls": [function]} if reply.tool else {})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if reply.tool else "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [choice],
        "usage": usage,
    }


def _anthropic(body, reply, tokens):
    parts = list(walk(body["messages"]))
    paired = {each["id"] for each in parts if each.get("type") == "tool_use"} == {
        each["tool_use_id"] for each in parts if "tool_use_id" in each
    }
    if "max_tokens" not in body or body["messages"][0]["role"] != "user" or not paired:
        raise web.HTTPBadRequest(text="invalid_request_error")
    use = {"type": "tool_use", "id": f"toolu_{tokens}", "name": reply.tool, "input": reply.arguments}
    content = [use if reply.tool else {"type": "text", "text": reply.text}]
    usage, stop = {"input_tokens": tokens, "output_tokens": 10}, "tool_use" if reply.tool else "end_turn"
    return {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": stop,
        "usage": usage,
    }


class Model:
    def __init__(self):
        self.script, self.requests, self.url = script("diagnostics", "Scripted answer."), [], ""

    def environment(self, model="gemini-flash-latest"):
        keys = dict.fromkeys(("GOOGLE_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"), KEY)
        urls = {"GOOGLE_GEMINI_BASE_URL": self.url, "OPENAI_BASE_URL": f"{self.url}/v1", "ANTHROPIC_BASE_URL": self.url}
        return keys | urls | {"FIRSTFIVE_MODEL": model}

    async def _handle(self, http):
        raw = await http.text()
        body, parts = json.loads(raw), list(walk(json.loads(raw)))
        if KEY not in [
            http.headers.get(name, "").removeprefix("Bearer ")
            for name in ("x-goog-api-key", "Authorization", "x-api-key")
        ]:
            return web.json_response({"error": {"code": 401, "message": f"bad key {dict(http.headers)}"}}, status=401)
        tools = [each["name"] for each in walk(body.get("tools", [])) if isinstance(each.get("name"), str)]
        if (
            len(raw) > WINDOW
            or len(set(tools)) < len(tools)
            or not all(re.fullmatch(r"[\w-]{1,64}", name) for name in tools)
        ):
            return web.json_response({"error": {"code": 400, "message": "too long, or a bad tool name"}}, status=400)
        texts = [each[key] for each in parts for key in ("system", "text", "content") if isinstance(each.get(key), str)]
        results = [
            json.dumps(each, ensure_ascii=False)
            for each in parts
            if "functionResponse" in each or each.get("role") == "tool" or "tool_use_id" in each
        ]
        agent = re.search(r'internal name is "(\w+)"', " ".join(texts))
        message = next((text.partition("## Message\n")[2] for text in texts if "## Message\n" in text), texts[-1])
        self.requests.append(request := Request(agent[1] if agent else "", message, tools, results, raw, http.path))
        reply = self.script(request)
        await asyncio.sleep(reply.wait)
        if reply.status != 200 or reply.garbage:
            return web.Response(
                status=reply.status,
                text="<html>" if reply.garbage else '{"error": {"message": "no"}}',
                content_type="application/json",
            )
        wire = _openai if "completions" in http.path else _anthropic if "messages" in http.path else _gemini
        return web.json_response(wire(body, reply, len(raw) // 4))

    @asynccontextmanager
    async def serving(self):
        async with server(self._handle) as self.url:
            yield self


@asynccontextmanager
async def server(handler):
    """Any request on a loopback port goes to `handler`. Gives the address."""
    app = web.Application(client_max_size=2**26)
    app.router.add_route("*", "/{path:.*}", handler)
    await (runner := web.AppRunner(app, access_log=None, shutdown_timeout=0.1)).setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
