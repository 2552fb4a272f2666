"""The demo's web page. It is on loopback and behind a token, since it can approve changes."""

import secrets
from pathlib import Path

from aiohttp import web

from bot.demo.delivery import Slack

CHANNEL, APPROVER, BYSTANDER = "C0INCIDENTS", "U0APPROVER", "U0BYSTANDER"
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_HEADERS = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'", "Cache-Control": "no-store"}


class Page:
    def __init__(self, slack: Slack) -> None:
        self._slack = slack
        self.token = secrets.token_urlsafe(16)
        slack.add_channel(CHANNEL, "incidents")
        slack.add_user(APPROVER, "approver")
        slack.add_user(BYSTANDER, "bystander")

    def routes(self) -> list[web.RouteDef]:
        return [
            *(web.get(path, self._file) for path in _FILES),
            web.get("/messages", self._messages),
            web.post("/act", self._act),
        ]

    def _user(self, request: web.Request) -> str:
        if not secrets.compare_digest(request.headers.get("X-Token", "").encode(errors="replace"), self.token.encode()):
            raise web.HTTPForbidden(text="Open the link that firstfive demo printed.")
        return APPROVER if request.headers.get("X-User") == "approver" else BYSTANDER

    async def _file(self, request: web.Request) -> web.Response:
        name, kind = _FILES[request.path]
        return web.Response(text=Path(__file__).with_name(name).read_text("utf-8"), content_type=kind, headers=_HEADERS)

    async def _messages(self, request: web.Request) -> web.Response:
        user, users = self._user(request), self._slack.users
        seen = [each for each in self._slack.messages if each.get("only_for") in (None, user)]
        return web.json_response(
            [each | {"name": each.get("username") or users[each["user"]]["name"]} for each in seen]
        )

    async def _act(self, request: web.Request) -> web.Response:
        user, slack = self._user(request), self._slack
        try:
            wish = await request.json()
            if "button" in wish:
                await slack.click(
                    user, next(each for each in slack.messages if each["ts"] == wish["ts"]), wish["button"]
                )
            elif not (text := wish["text"].strip()).startswith("/"):
                return web.json_response({"ts": (await slack.say(user, CHANNEL, text, wish.get("thread")))["ts"]})
            elif text.split()[0] == "/k8s-audit":
                await slack.slash(user, CHANNEL, text)
            else:
                raise web.HTTPBadRequest(text="The only slash command is /k8s-audit.")
        except (ValueError, LookupError, TypeError, AttributeError, StopIteration):
            raise web.HTTPBadRequest(text="That message has changed. Try again.") from None
        return web.json_response({})
