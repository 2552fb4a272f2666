"""The one path by which anything is shown in Slack."""

from typing import Any

from slack_sdk.webhook.async_client import AsyncWebhookClient

from agents.errors import Refusal
from bot.changes.plan import Thread
from bot.incidents.chat import Gone
from bot.messages import Message, Small
from bot.slack import blocks
from bot.slack.api import Api, SlackRefused

_INERT: dict[str, Any] = {"parse": "none", "link_names": False}
_NO_PREVIEWS: dict[str, Any] = {"unfurl_links": False, "unfurl_media": False}
_TOO_BIG = ("msg_blocks_too_long", "msg_too_long", "invalid_blocks")
_GONE = ("message_not_found", "cant_update_message", "edit_window_closed", "block_mismatch")
_MOST_RESPONSES = 5  # to one response_url


class Outbox:
    def __init__(self, api: Api) -> None:
        self._api = api

    async def post(self, thread: Thread, message: Message, *, broadcast: bool = False) -> str:
        """Returns the first message's ts. What does not fit follows in the thread."""
        first, text, queue = "", blocks.fallback(message), blocks.pages(message)
        while queue:
            page = queue.pop(0)
            where: dict[str, Any] = {"channel": thread.channel, "thread_ts": thread.ts or first or None}
            if broadcast and thread.ts and not first:
                where["reply_broadcast"] = True
            try:
                sent = await self._api.call(
                    "chat.postMessage", **where, text=text, blocks=page, mrkdwn=False, **_INERT, **_NO_PREVIEWS
                )
                first = first or sent["ts"]
            except SlackRefused as refusal:
                if refusal.code not in _TOO_BIG or not page:
                    raise
                half = len(page) // 2  # down to the summary alone, if Slack takes nothing else
                queue[:0] = [page[:half], page[half:]] if half else [[]]
        return first

    async def edit(self, channel: str, ts: str, message: Message, patience: float = 600) -> None:
        page, *rest = blocks.pages(message, blocks.MESSAGE_BYTES)
        if rest:
            page = [*page[:-1], *blocks.pages(Message("", [Small("The rest does not fit in one message.")]))[0]]
        content: dict[str, Any] = {"text": blocks.fallback(message), "blocks": page, **_INERT}
        try:
            await self._api.call("chat.update", channel=channel, ts=ts, patience=patience, **content)
        except SlackRefused as refusal:
            raise Gone(str(refusal)) if refusal.code in _GONE else refusal from None

    async def edit_if_idle(self, channel: str, ts: str, message: Message) -> None:
        if self._api.is_idle("chat.update"):
            await self.edit(channel, ts, message, patience=0)

    async def delete(self, channel: str, ts: str) -> None:
        await self._api.call("chat.delete", channel=channel, ts=ts, patience=5)

    async def whisper(self, thread: Thread, user: str, message: Message, *, in_thread: bool = True) -> None:
        """Slack shows a private message in a thread only if the thread has replies."""
        where = {"channel": thread.channel, "user": user, "thread_ts": thread.ts if in_thread and thread.ts else None}
        for page in blocks.pages(message):
            await self._api.call(
                "chat.postEphemeral", **where, text=blocks.fallback(message), blocks=page, patience=30, **_INERT
            )

    async def respond(self, url: str, message: Message) -> None:
        """A private reply to a slash command, which works even where we are not a member."""
        hook = AsyncWebhookClient(url, session=self._api.session)
        for page in blocks.pages(message)[:_MOST_RESPONSES]:
            sent = await hook.send(
                text=blocks.fallback(message),
                blocks=page,
                response_type="ephemeral",
                replace_original=False,
                **_NO_PREVIEWS,
            )
            if sent.status_code != 200:
                raise Refusal(f"Slack refused a reply ({sent.status_code}).")

    async def attach(self, thread: Thread, name: str, text: str) -> None:
        content = text.encode(errors="replace")
        await self._api.call(
            "files.upload_v2",
            channel=thread.channel,
            thread_ts=thread.ts or None,
            filename=name,
            title=name,
            content=content,
            patience=30,
        )
