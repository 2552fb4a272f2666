"""Draws a message in Block Kit, within Slack's limits. Only rich text and plain text are used: in those a
string is never parsed, so nothing in it can ping, link or break out of a code block. Pure.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from agents.diagnosis.findings import shorten
from bot.messages import Bold, Buttons, Chart, Code, Link, Markdown, Message, Mono, Part, Small, Text

Block = dict[str, Any]
MESSAGE_BYTES = 9000  # Slack's cap on a whole message is undocumented, and has been seen at about 11,000
_PIECE_BYTES = 2800
_MOST_BLOCKS = 45
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True})


def size(value: Any) -> int:
    return len(json.dumps(value))


def _disarmed(text: str) -> str:
    """Some clients make a bare address clickable, and a planted one could carry data out."""
    return re.sub(r"(?i)(https?|ftp|slack)://", r"\1[:]//", text).encode(errors="replace").decode()


def _pieces(text: str) -> Iterator[str]:
    """Cut at line ends where possible, each piece small enough for a block."""
    while size(text) > _PIECE_BYTES:
        end = _PIECE_BYTES
        while size(text[:end]) > _PIECE_BYTES:
            end = end * 3 // 4
        cut = text.rfind("\n", 1, end)
        yield text[: cut if cut > 0 else end]
        text = text[cut + 1 if cut > 0 else end :]
    if text:
        yield text


def _plain(text: str, limit: int) -> Block:
    return {"type": "plain_text", "text": shorten(_disarmed(text), limit) or "-", "emoji": False}


def _rich(kind: str, elements: list[Block]) -> Block:
    return {"type": "rich_text", "elements": [{"type": kind, "elements": elements}]}


def _text(text: Text) -> Iterator[Block]:
    elements: list[Block] = []
    for span in text.spans:
        if isinstance(span, Link):
            elements.append({"type": "link", "url": span.url, "text": span.text})
            continue
        style = {"style": {"bold" if isinstance(span, Bold) else "code": True}} if isinstance(span, Bold | Mono) else {}
        for piece in _pieces(_disarmed(span)):
            if size(elements) > _PIECE_BYTES:
                yield _rich("rich_text_section", elements)
                elements = []
            elements.append({"type": "text", "text": piece, **style})
    if elements:
        yield _rich("rich_text_section", elements)


def _inline(token: Token, bold: bool) -> Iterator[str]:
    address = ""
    for child in token.children or []:
        bold = {"strong_open": True, "strong_close": False}.get(child.type, bold)
        address = str(child.attrs["href"]) if child.type == "link_open" else address
        if child.type == "code_inline":
            yield Mono(child.content)
        elif child.type in ("softbreak", "hardbreak", "link_close"):
            yield f" ({address})" if child.type == "link_close" else "\n"
        else:
            yield Bold(child.content) if bold else child.content


def from_markdown(text: str) -> Iterator[Text | Code]:
    spans: list[str] = []
    marker, heading = "", False
    for token in _MARKDOWN.parse(text):
        if token.type == "list_item_open":
            marker = f"{token.info}. " if token.info else "• "
        elif token.type == "inline":
            spans += ["\n" * bool(spans), marker, *_inline(token, heading)]
            marker = ""
        elif token.type in ("fence", "code_block", "heading_open"):
            yield Text(*spans)
            spans = []
            if token.content:
                yield Code(token.content.rstrip("\n"))
        heading = token.type == "heading_open"
    yield Text(*spans)


def _blocks(part: Part) -> Iterator[Block]:
    match part:
        case Text():
            yield from _text(part)
        case Code(text):
            for piece in _pieces(text.encode(errors="replace").decode()):
                yield _rich("rich_text_preformatted", [{"type": "text", "text": piece}])
        case Small(text):
            yield {"type": "context", "elements": [_plain(text, 700)]}
        case Markdown(text):
            yield from (block for each in from_markdown(text) for block in _blocks(each))
        case Buttons():
            buttons = [
                {
                    "type": "button",
                    "text": _plain(each.label, 75),
                    "action_id": f"{each.action}:{index}",
                    "value": each.value,
                }
                | ({"style": each.style} if each.style else {})
                for index, each in enumerate(part.buttons)
            ]
            row: list[Block] = []
            for button in buttons:
                if row and size(row) > _PIECE_BYTES:
                    yield {"type": "actions", "elements": row}
                    row = []
                row.append(button)
            yield {"type": "actions", "elements": row}
        case Chart(title, labels, series):
            lines = [
                {
                    "name": name,
                    "data": [{"label": label, "value": value} for label, value in zip(labels, values, strict=True)],
                }
                for name, values in series.items()
            ]
            chart = {"type": "line", "series": lines, "axis_config": {"categories": labels}}
            yield {"type": "data_visualization", "title": shorten(title, 50), "chart": chart}


def pages(message: Message, most_bytes: int = MESSAGE_BYTES) -> list[list[Block]]:
    """One list of blocks for each Slack message that it takes."""
    found: list[list[Block]] = [[]]
    for block in (block for part in message.parts for block in _blocks(part)):
        if found[-1] and (size([*found[-1], block]) > most_bytes or len(found[-1]) >= _MOST_BLOCKS):
            found.append([])
        found[-1].append(block)
    return found


def fallback(message: Message) -> str:
    """Slack does parse this text, so it is escaped."""
    text = shorten(_disarmed(message.summary), 400) or "firstfive"
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
