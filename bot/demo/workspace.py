"""A local stand-in for a Slack workspace and its Web API. The demo and the tests both use it."""

import json
import secrets
import time
from collections import defaultdict
from typing import Any

from aiohttp import web

from bot.demo.limits import METHODS, Json, Limits, SlackError, side_effects
from bot.slack.manifest import EMAIL_SCOPE, SCOPES

TEAM, BOT_USER, BOT_ID = "T0DEMO001", "U0FIRSTFIVE", "B0FIRSTFIVE"


class Workspace:
    def __init__(self) -> None:
        self.url = ""
        self.bot_token, self.app_token = f"xoxb-{secrets.token_hex(12)}", f"xapp-{secrets.token_hex(12)}"
        self.scopes = [*SCOPES, EMAIL_SCOPE]
        self.limits = Limits()
        self.users: dict[str, Json] = {}
        self.channels: dict[str, Json] = {}
        self.groups: dict[str, list[str]] = {}
        self.messages: list[Json] = []
        self.effects: list[str] = []
        self.refused: list[tuple[str, str]] = []
        self.faults: defaultdict[str, list[str]] = defaultdict(list)  # errors for a method's next calls
        self.socket_tickets: set[str] = set()
        self._uploads: dict[str, Json] = {}
        self._responses: dict[str, Json] = {}
        self._last_ts = 0.0
        self.add_user(BOT_USER, "firstfive", is_bot=True)

    def add_user(self, user: str, name: str, **details: Any) -> None:
        self.users[user] = {
            "id": user,
            "name": name,
            "team_id": TEAM,
            "profile": {"email": f"{name}@example.test"},
        } | details

    def add_channel(self, channel: str, name: str, **details: Any) -> None:
        self.channels[channel] = {"id": channel, "name": name, "is_member": True, "is_ext_shared": False} | details

    def next_ts(self) -> str:
        self._last_ts = max(time.time(), self._last_ts + 0.00001)
        return f"{self._last_ts:.6f}"

    def add_message(self, channel: str, user: str, text: str, thread_ts: str | None = None, **more: Any) -> Json:
        message = {"channel": channel, "ts": self.next_ts(), "user": user, "text": text, "thread_ts": thread_ts} | more
        self.messages.append(message)
        return message

    def response_url(self, channel: str, user: str, clicked: Json | None = None) -> str:
        key = secrets.token_hex(16)
        self._responses[key] = {
            "channel": channel,
            "user": user,
            "clicked": clicked,
            "left": 5,
            "until": time.time() + 1800,
        }
        return f"{self.url}/respond/{key}"

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/api/{method}", self._api),
            web.post("/upload/{id}", self._upload),
            web.post("/respond/{key}", self._respond),
        ]

    async def _api(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        body = (
            await request.json()
            if request.content_type == "application/json" and request.can_read_body
            else await request.post()
        )
        given: Json = {key: value for key, value in {**request.query, **body}.items() if value is not None}
        fault = self.faults[method].pop(0) if self.faults[method] else ""
        try:
            if method not in METHODS:
                raise SlackError("unknown_method")
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            if not secrets.compare_digest(
                token.encode(), (self.app_token if method.startswith("apps.") else self.bot_token).encode()
            ):
                raise SlackError("invalid_auth" if token else "not_authed")
            if METHODS[method][0] not in ("", *self.scopes):
                raise SlackError("missing_scope")
            if fault not in ("", "drop the reply"):
                raise SlackError(fault, retry_after=1)
            self.limits.take(method, given.get("channel", ""))
            answer = getattr(self, "_" + method.replace(".", "_").lower())(given)
        except SlackError as error:
            self.refused.append((method, code := str(error)))
            status = {"ratelimited": 429, "service_unavailable": 503}.get(code, 200)
            return web.json_response(
                {"ok": False, "error": code},
                status=status,
                headers={"Retry-After": str(error.retry_after)} if status == 429 else {},
            )
        if fault and request.transport:
            request.transport.abort()
        return web.json_response({"ok": True} | answer, headers={"x-oauth-scopes": ",".join(self.scopes)})

    def _channel(self, channel: str, *, joined: bool = True) -> Json:
        if channel not in self.channels:
            raise SlackError("channel_not_found")
        if joined and not self.channels[channel]["is_member"]:
            raise SlackError("not_in_channel")
        return self.channels[channel]

    def _own_message(self, given: Json) -> Json:
        found = next(
            (
                each
                for each in reversed(self.messages)
                if (each["channel"], each["ts"]) == (given["channel"], given["ts"])
            ),
            None,
        )
        if not found or found["user"] != BOT_USER:
            raise SlackError("cant_update_message" if found else "message_not_found")
        return found

    def _from_bot(self, channel: str, given: Json, **more: Any) -> Json:
        self.limits.check_message(given.get("text", ""), given.get("blocks", []))
        self.effects += side_effects(given | ({"unfurl_links": False, "unfurl_media": False} if more else {}))
        return self.add_message(
            channel, BOT_USER, given.get("text", ""), given.get("thread_ts"), blocks=given.get("blocks", []), **more
        )

    def _auth_test(self, _: Json) -> Json:
        return {
            "url": "https://demo.example.test/",
            "team": "Demo",
            "user": "firstfive",
            "team_id": TEAM,
            "user_id": BOT_USER,
            "bot_id": BOT_ID,
        }

    def _apps_connections_open(self, _: Json) -> Json:
        self.socket_tickets.add(ticket := secrets.token_hex(16))
        return {"url": f"{self.url.replace('http', 'ws')}/socket/{ticket}"}

    def _chat_postmessage(self, given: Json) -> Json:
        message = self._from_bot(self._channel(given["channel"])["id"], given)
        if given.get("reply_broadcast") and given.get("thread_ts"):
            message["subtype"] = "thread_broadcast"
        return {"channel": given["channel"], "ts": message["ts"]}

    def _chat_postephemeral(self, given: Json) -> Json:
        return {
            "message_ts": self._from_bot(self._channel(given["channel"])["id"], given, only_for=given["user"])["ts"]
        }

    def _chat_update(self, given: Json) -> Json:
        message = self._own_message(given)
        self.limits.check_message(given.get("text", ""), given.get("blocks", []), update=True)
        self.effects += side_effects(given)  # whether an edit keeps the post's unfurl flags is unknown, so assume not
        message |= {
            "text": given.get("text", ""),
            "blocks": given.get("blocks", []),
            "edits": [*message.get("edits", []), message["text"]],
        }
        return {"ts": message["ts"]}

    def _chat_delete(self, given: Json) -> Json:
        self.messages.remove(self._own_message(given))
        return {}

    def _conversations_info(self, given: Json) -> Json:
        return {"channel": self._channel(given["channel"], joined=False)}

    def _conversations_replies(self, given: Json) -> Json:
        channel = self._channel(given["channel"])["id"]
        found = [
            each
            for each in self.messages
            if each["channel"] == channel and given["ts"] in (each["ts"], each["thread_ts"])
        ]
        if not found:
            raise SlackError("thread_not_found")
        return {"messages": found[: int(given.get("limit", 1000))]}

    def _users_info(self, given: Json) -> Json:
        if given["user"] not in self.users:
            raise SlackError("user_not_found")
        return {"user": self.users[given["user"]]}

    def _usergroups_users_list(self, given: Json) -> Json:
        if given["usergroup"] not in self.groups:
            raise SlackError("no_such_subteam")
        return {"users": self.groups[given["usergroup"]]}

    def _files_getuploadurlexternal(self, given: Json) -> Json:
        if not int(given["length"]):
            raise SlackError("invalid_arguments")
        self._uploads[key := f"F{secrets.token_hex(12).upper()}"] = {"name": given["filename"]}
        return {"file_id": key, "upload_url": f"{self.url}/upload/{key}"}

    async def _upload(self, request: web.Request) -> web.Response:
        if not (file := self._uploads.get(request.match_info["id"])):
            raise web.HTTPNotFound
        file["content"] = (await request.read()).decode()
        return web.Response(text="OK")

    def _files_completeuploadexternal(self, given: Json) -> Json:
        files = json.loads(given["files"])
        for file in files:
            self.add_message(
                self._channel(given["channel_id"])["id"],
                BOT_USER,
                "",
                given.get("thread_ts"),
                file=self._uploads.pop(file["id"]),
            )
        return {"files": files}

    async def _respond(self, request: web.Request) -> web.Response:
        handle, given = self._responses.get(request.match_info["key"]), await request.json()
        if not handle or not handle["left"] or time.time() > handle["until"]:
            return web.Response(status=404, text="used_url" if handle else "expired_url")
        handle["left"] -= 1
        try:
            if handle["clicked"] and given.get("replace_original") is not False:
                handle["clicked"] |= {"text": given.get("text", ""), "blocks": given.get("blocks", [])}
            else:
                self._from_bot(
                    handle["channel"],
                    given,
                    only_for=None if given.get("response_type") == "in_channel" else handle["user"],
                )
        except SlackError as error:
            return web.Response(status=400, text=str(error))
        return web.Response(text="ok")
