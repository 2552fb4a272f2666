"""What Slack knows about people and channels. When it cannot say, the answer is no."""

import asyncio
from typing import Any

from cachetools import TTLCache

from agents.cluster.redaction import redact
from agents.errors import Refusal
from bot.changes.plan import Person, Thread
from bot.slack.api import Api, SlackRefused
from bot.slack.incoming import flattened

_PATIENCE = 5
_REMEMBER_FOR = 60


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: TTLCache[str, Any] = TTLCache(10_000, _REMEMBER_FOR)
        self._asking: dict[str, asyncio.Future[Any]] = {}
        self.me: dict[str, Any] = {}

    async def introduce(self) -> Any:
        reply = await self._api.call("auth.test", patience=_PATIENCE)
        self.me = dict(reply.data)
        return reply

    async def _look_up(self, method: str, field: str, key: str, *, fresh: bool) -> Any:
        """Callers at the same moment share one call, so that fifty clicks do not use up the rate limit."""
        if not fresh and key in self._known:
            return self._known[key]
        if key not in self._asking:
            self._asking[key] = asyncio.ensure_future(self._api.call(method, patience=_PATIENCE, **{field: key}))
            self._asking[key].add_done_callback(lambda _: self._asking.pop(key))
        self._known[key] = answer = (await asyncio.shield(self._asking[key])).data
        return answer

    async def member(self, user: str, *, fresh: bool = False) -> Person:
        try:
            found = (await self._look_up("users.info", "user", user, fresh=fresh))["user"]
        except SlackRefused as refusal:
            raise Refusal(f"I could not confirm who you are, so I did nothing. {refusal}") from None
        organisation = self.me.get("enterprise_id")
        colleague = found.get("team_id") == self.me["team_id"] or (
            organisation and (found.get("enterprise_user") or {}).get("enterprise_id") == organisation
        )
        barred = ("is_bot", "is_app_user", "is_restricted", "is_ultra_restricted", "is_stranger", "deleted")
        if not colleague or any(map(found.get, barred)) or user == "USLACKBOT":
            raise Refusal("I work only for full members of this workspace. Ask one of them.")
        return Person(id=user, name=found["name"].lower())

    async def email(self, user: str) -> str:
        found = (await self._look_up("users.info", "user", user, fresh=False))["user"]
        if not (email := found.get("profile", {}).get("email")):
            raise Refusal(
                "Slack gave me no email address for you, so I cannot ask Kubernetes. The app needs users:read.email."
            )
        return str(email)

    async def members_of(self, group: str) -> list[str]:
        return list((await self._look_up("usergroups.users.list", "usergroup", group, fresh=True))["users"])

    async def channel(self, channel: str) -> dict[str, Any]:
        return dict((await self._look_up("conversations.info", "channel", channel, fresh=False))["channel"])

    async def is_shared(self, channel: str) -> bool:
        found = await self.channel(channel)
        return bool(found.get("is_ext_shared") or found.get("is_pending_ext_shared"))

    async def opening_post(self, thread: Thread) -> str:
        try:
            replies = await self._api.call(
                "conversations.replies", channel=thread.channel, ts=thread.ts, limit=1, patience=_PATIENCE
            )
        except SlackRefused:
            return ""  # the question is still worth answering by itself
        return redact(flattened(replies["messages"][0], self.me["user_id"])[:8000])

    def link_to(self, thread: Thread) -> str:
        return f"{self.me['url']}archives/{thread.channel}/p{thread.ts.replace('.', '')}"
