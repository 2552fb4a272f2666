"""Slack's contract, as the stand-in enforces it: sizes, rates and scopes, with Slack's own error names."""

import json
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
# The scope that each method needs, and its calls a minute.
METHODS = {
    "auth.test": ("", 600),
    "apps.connections.open": ("", 50),
    "chat.postMessage": ("chat:write", 60),
    "chat.update": ("chat:write", 50),
    "chat.delete": ("chat:write", 50),
    "chat.postEphemeral": ("chat:write", 100),
    "conversations.info": ("channels:read", 50),
    "conversations.replies": ("channels:history", 50),
    "users.info": ("users:read", 100),
    "usergroups.users.list": ("usergroups:read", 20),
    "files.getUploadURLExternal": ("files:write", 100),
    "files.completeUploadExternal": ("files:write", 100),
}
_KNOWN_BLOCKS = ("section", "header", "context", "actions", "divider", "rich_text", "data_visualization")


class SlackError(Exception):
    def __init__(self, code: str, retry_after: int = 0) -> None:
        super().__init__(code)
        self.retry_after = retry_after


@dataclass
class Limits:
    """Where Slack documents no figure, these are the lowest that have been reported."""

    message_characters: int = 11_300
    post_burst: int = 5
    rates: bool = True
    clock: Callable[[], float] = time.monotonic
    _buckets: dict[str, tuple[float, float]] = field(default_factory=dict)

    def take(self, method: str, channel: str) -> None:
        posting, now, per_minute = method == "chat.postMessage", self.clock(), METHODS[method][1]
        key, most = (channel, self.post_burst) if posting else (method, per_minute)
        left, then = self._buckets.get(key, (most, now))
        left = min(most, left + (now - then) * per_minute / 60)
        if self.rates and left < 1:
            raise SlackError("ratelimited", int((1 - left) * 60 / per_minute) + 1)
        self._buckets[key] = (left - 1, now)

    def check_message(self, text: str, blocks: list[Json], *, update: bool = False) -> None:
        if not (text or blocks):
            raise SlackError("no_text")
        if len(text) > (4000 if update else 40_000):
            raise SlackError("msg_too_long")
        charts = sum(block.get("type") == "data_visualization" for block in blocks)
        if len(blocks) > 50 or charts > 2 or not all(map(_is_valid, blocks)):
            raise SlackError("invalid_blocks")
        if len(json.dumps(blocks, ensure_ascii=False)) > self.message_characters:
            raise SlackError("msg_blocks_too_long")


def walk(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from walk(each)


def _is_valid_chart(block: Json) -> bool:
    labels, series = block["chart"]["axis_config"]["categories"], block["chart"]["series"]
    fits = len(block["title"]) <= 50 and 0 < len(set(labels)) == len(labels) <= 20 and 0 < len(series) <= 12
    short = all(len(text) <= 20 for text in (*labels, *(each["name"] for each in series)))
    return fits and short and all([point["label"] for point in each["data"]] == labels for each in series)


def _is_valid(block: Json) -> bool:
    kind, elements = block.get("type"), block.get("elements", [None])
    if kind not in _KNOWN_BLOCKS or not 0 < len(elements) <= {"context": 10, "actions": 25}.get(kind, 1000):
        return False
    ids = [each["action_id"] for each in walk(block) if "action_id" in each]
    for each in walk(block):
        longest = {"plain_text": 150 if kind == "header" else 3000, "mrkdwn": 3000, "text": 40_000}.get(
            each.get("type", "")
        )
        if longest and not 0 < len(each["text"]) <= longest:
            return False
        if each.get("type") == "button" and (len(each["text"]["text"]) > 75 or len(each.get("value", "")) > 2000):
            return False
    return len(set(ids)) == len(ids) and (kind != "data_visualization" or _is_valid_chart(block))


def side_effects(message: Json) -> list[str]:
    """Whom Slack would ping for a message, and which addresses it would fetch. Nothing is fetched here."""
    parts = list(walk(message.get("blocks", [])))
    parsed = [message.get("text", ""), *(each["text"] for each in parts if each.get("type") == "mrkdwn")]
    effects = [f"ping {who}" for text in parsed for who in re.findall(r"<([@!][^>|]+)", text)]
    loose = [each["text"] for each in parts if each.get("type") == "mrkdwn" and not each.get("verbatim")]
    effects += [f"ping {who}" for text in loose for who in re.findall(r"@(?:here|channel|everyone)", text)]
    effects += [f"ping {each['type']}" for each in parts if each.get("type") in ("user", "broadcast", "usergroup")]
    if message.get("unfurl_links") is not False or message.get("unfurl_media") is not False:
        effects += [f"fetch {url}" for text in parsed for url in re.findall(r"https?://[^\s>|]+", text)]
        effects += [f"fetch {each['url']}" for each in parts if each.get("type") == "link"]
    return effects
