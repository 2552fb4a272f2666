"""The stand-in's other direction: what people do in the workspace, delivered to the bot as Slack would."""

import asyncio
import json
import random
import re
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlencode

import aiohttp
from aiohttp import web
from slack_sdk.signature import SignatureVerifier

from bot.demo.limits import Json, walk
from bot.demo.workspace import BOT_USER, TEAM, Workspace

_ACK_WITHIN = 3
_MOST_SOCKETS = 10
_PING_EVERY = 30  # a socket whose client has vanished must not go on taking events


def as_slack_sends(text: str) -> str:
    """Slack escapes three characters, and makes links of mentions and of whatever looks like an address."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@firstfive", f"<@{BOT_USER}>")
    address = r"(https?://[^\s\"']+)|(?<![\w.@/=-])((?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|test)\b(?:/[\w/:.-]*\w)?)"
    return re.sub(address, lambda found: f"<{found[1]}>" if found[1] else f"<http://{found[2]}|{found[2]}>", text)


class Slack(Workspace):
    def __init__(self) -> None:
        super().__init__()
        self.signing_secret = secrets.token_hex(16)
        self.request_urls: list[str] = []  # set for signed HTTP; otherwise events go over the sockets
        self.sockets: list[web.WebSocketResponse] = []
        self.retry_after: tuple[float, ...] = (0, 60, 300)
        self.ack_times: list[float] = []
        self._acks: dict[str, asyncio.Future[bool]] = {}
        self._session: aiohttp.ClientSession

    @asynccontextmanager
    async def serving(self, *more: web.RouteDef) -> AsyncIterator["Slack"]:
        app = web.Application(client_max_size=64 * 2**20)
        app.add_routes([*self.routes(), web.get("/socket/{ticket}", self._socket), *more])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as self._session:
                yield self
        finally:
            await runner.cleanup()

    def environment(self, *, sockets: bool = True) -> dict[str, str]:
        return {
            "SLACK_API_URL": f"{self.url}/api/",
            "SLACK_BOT_TOKEN": self.bot_token,
            "SLACK_APP_TOKEN": self.app_token * sockets,
            "SLACK_SIGNING_SECRET": self.signing_secret,
        }

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        if request.match_info["ticket"] not in self.socket_tickets:
            raise web.HTTPUnauthorized
        self.socket_tickets.remove(request.match_info["ticket"])
        await (socket := web.WebSocketResponse(heartbeat=_PING_EVERY)).prepare(request)
        if len(self.sockets) >= _MOST_SOCKETS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            async for frame in socket:
                if (
                    frame.type == web.WSMsgType.TEXT
                    and (ack := self._acks.pop(frame.json()["envelope_id"], None))
                    and not ack.done()
                ):
                    ack.set_result(True)
        finally:
            self.sockets.remove(socket)
        return socket

    async def _over_http(self, kind: str, payload: Json, attempt: int) -> bool:
        form = {"payload": json.dumps(payload)} if kind == "interactive" else payload
        body, now = json.dumps(payload) if kind == "events_api" else urlencode(form), str(int(time.time()))
        headers = {
            "Content-Type": "application/json" if kind == "events_api" else "application/x-www-form-urlencoded",
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": SignatureVerifier(self.signing_secret).generate_signature(timestamp=now, body=body)
            or "",
        } | ({"X-Slack-Retry-Num": str(attempt), "X-Slack-Retry-Reason": "http_timeout"} if attempt else {})
        async with self._session.post(random.choice(self.request_urls), data=body, headers=headers) as response:
            return response.status == 200

    async def _over_socket(self, kind: str, payload: Json, attempt: int) -> bool:
        if not self.sockets:
            return False
        ack = self._acks[envelope := secrets.token_hex(8)] = asyncio.get_running_loop().create_future()
        await random.choice(self.sockets).send_json(
            {"envelope_id": envelope, "type": kind, "payload": payload, "retry_attempt": attempt}
        )
        return bool(await ack)

    async def deliver(self, kind: str, payload: Json) -> bool:
        """True once the bot has acked. Only events are ever sent again."""
        send = self._over_http if self.request_urls else self._over_socket
        for attempt, wait in enumerate((0, *self.retry_after) if kind == "events_api" else (0,)):
            await asyncio.sleep(wait)
            started = time.monotonic()
            with suppress(TimeoutError, aiohttp.ClientError, ConnectionError):
                if await asyncio.wait_for(send(kind, payload, attempt), _ACK_WITHIN):
                    self.ack_times.append(time.monotonic() - started)
                    return True
        return False

    async def announce(self, message: Json, **changes: Any) -> bool:
        """Sends a message's app_mention event. Called again, it is a duplicate; with `edited`, an edit."""
        event = (
            {"type": "app_mention", "event_ts": self.next_ts()}
            | {key: value for key, value in message.items() if value}
            | changes
        )
        wrapper = {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": f"Ev{secrets.token_hex(5).upper()}",
            "event": event,
        }
        return await self.deliver(
            "events_api", wrapper | {"is_ext_shared_channel": self.channels[message["channel"]]["is_ext_shared"]}
        )

    async def say(self, user: str, channel: str, text: str, thread_ts: str | None = None) -> Json:
        message = self.add_message(channel, user, as_slack_sends(text), thread_ts)
        message["acked"] = f"<@{BOT_USER}>" in message["text"] and await self.announce(message)
        return message

    async def click(self, user: str, message: Json, label: str, **changes: Any) -> bool:
        button = next(
            each for each in walk(message["blocks"]) if each.get("type") == "button" and each["text"]["text"] == label
        )
        container = {"type": "message", "message_ts": message["ts"], "channel_id": message["channel"]}
        payload = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": user, "username": self.users[user]["name"], "team_id": self.users[user]["team_id"]},
            "channel": {"id": message["channel"]},
            "container": container | ({"thread_ts": message["thread_ts"]} if message["thread_ts"] else {}),
            "response_url": self.response_url(message["channel"], user, message),
            "actions": [button | {"block_id": "b", "action_ts": self.next_ts()} | changes],
        }
        return await self.deliver("interactive", payload)

    async def slash(self, user: str, channel: str, text: str) -> bool:
        command, _, rest = text.partition(" ")
        payload = {
            "command": command,
            "text": as_slack_sends(rest),
            "user_id": user,
            "channel_id": channel,
            "team_id": TEAM,
        }
        return await self.deliver("slash_commands", payload | {"response_url": self.response_url(channel, user)})
