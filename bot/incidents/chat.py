"""What a turn needs from Slack. The Slack layer provides it."""

from typing import Protocol

from agents.errors import Refusal
from bot.changes.plan import Person, Thread
from bot.messages import Message


class Gone(Refusal):
    """The message was deleted, or can no longer be edited."""


class Chat(Protocol):
    async def post(self, thread: Thread, message: Message, *, broadcast: bool = False) -> str:
        """A thread with no `ts` is the channel itself. With `broadcast`, a reply shows in the channel too."""

    async def edit(self, channel: str, ts: str, message: Message) -> None: ...

    async def edit_if_idle(self, channel: str, ts: str, message: Message) -> None:
        """For progress, which is dropped rather than delay a card."""

    async def delete(self, channel: str, ts: str) -> None: ...

    async def whisper(self, thread: Thread, user: str, message: Message, *, in_thread: bool = True) -> None: ...

    async def attach(self, thread: Thread, name: str, text: str) -> None: ...


class Workspace(Protocol):
    async def member(self, user: str, *, fresh: bool = False) -> Person:
        """Refuses bots, guests, outsiders, and everyone when Slack cannot say."""

    async def is_shared(self, channel: str) -> bool: ...

    async def opening_post(self, thread: Thread) -> str: ...

    def link_to(self, thread: Thread) -> str: ...
