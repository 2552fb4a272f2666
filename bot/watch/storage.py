"""Tells the watched channels when nothing can be stored. Alerts live in the database, so this cannot be one."""

import time
from contextlib import suppress

from agents.errors import Refusal
from bot.changes.plan import Thread
from bot.incidents.chat import Chat
from bot.messages import plain
from bot.settings import Settings
from bot.store.health import StorageHealth


class StorageAlarm:
    def __init__(self, settings: Settings, health: StorageHealth, chat: Chat) -> None:
        self._health, self._chat, self._must_last = health, chat, settings.alerts.must_last
        self._channels = {watch.channel for watch in settings.watch}
        if settings.operator:
            self._channels.add(settings.operator.channel)
        self._told: set[str] = set()

    async def check(self) -> None:
        problem = await self._health.check()
        if not problem:
            for channel in sorted(self._told):
                if await self._post(channel, "My database works again, so alerts and changes do too."):
                    self._told.discard(channel)
        elif time.time() - self._health.failing_since >= self._must_last:
            alarm = (
                f"🔴 I cannot alert, answer or change anything: {problem}. Until that is mended, silence means nothing."
            )
            for channel in sorted(self._channels - self._told):
                if await self._post(channel, alarm):
                    self._told.add(channel)

    async def _post(self, channel: str, text: str) -> bool:
        with suppress(Refusal):
            await self._chat.post(Thread(channel, ""), plain(text))
            return True
        return False
