"""Undoes what Slack and keyboards do to typed text, and flattens a post into plain words. Pure."""

import re
from collections.abc import Iterator
from typing import Any

_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_TYPOGRAPHY = str.maketrans(
    {
        "\u00a0": " ",
        "\u201c": '"',
        "\u201d": '"',
        "\u2018": "'",
        "\u2019": "'",
        "\u2011": "-",
        "\u200b": None,
        "\ufeff": None,
        "\r": None,
        "\0": None,
    }
)
_WORDY = ("pretext", "title", "text", "value", "fallback")
_DEEPEST = 12


def _typed_link(target: str, label: str) -> str:
    """Slack gives a typed host name an http:// target. A pasted address keeps its target, under a shortened label."""
    start, *cut = re.split(r"…|\.\.\.", label, maxsplit=1)
    is_shortened = bool(cut) and start in target
    return target if is_shortened or target.removeprefix("https://").rstrip("/") == label.rstrip("/") else label


def as_typed(text: str, me: str = "") -> str:
    def resolved(token: re.Match[str]) -> str:
        target, label = token.groups()
        if target[:1] in ("@", "#", "!"):
            return "" if target == f"@{me}" else f"@{target[1:]}" if target[0] == "@" else label or target[1:]
        return _typed_link(target, label or target)

    return plain_typography(_TOKEN.sub(resolved, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))


def plain_typography(text: str) -> str:
    text = re.sub(r"(?<!\S)[\u2014\u2013](?=[a-zA-Z]{2})", "--", text.translate(_TYPOGRAPHY))
    return re.sub(r"(?<!\S)[\u2014\u2013](?=[a-zA-Z])", "-", text).strip().lstrip(":,").strip()


def _words(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, list) and depth < _DEEPEST:
        for each in value:
            yield from _words(each, depth + 1)
    elif isinstance(value, dict) and depth < _DEEPEST and value.get("type") not in ("button", "actions"):
        yield from (value[key] for key in _WORDY if isinstance(value.get(key), str))
        for key in ("text", "attachments", "blocks", "fields", "elements"):
            yield from _words(value.get(key), depth + 1)


def flattened(post: dict[str, Any], me: str) -> str:
    """Alertmanager, Grafana and PagerDuty leave a post's text empty and put the alert in attachments or blocks."""
    text = " ".join(dict.fromkeys(as_typed(each[:8000], me) for each in _words(post)))
    return re.sub(r"[*`]", "", text)
