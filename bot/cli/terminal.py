"""Draws a message in the terminal. Text from a cluster stays text here too: no markup, no escape codes."""

import re

from rich.console import Console
from rich.text import Text as Styled

from bot.messages import Bold, Code, Link, Markdown, Mono, Part, Small, Text

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def _styled(span: str | Link, style: str = "") -> Styled:
    text = f"{span.text} ({span.url})" if isinstance(span, Link) else span
    return Styled(
        _CONTROLS.sub("?", text), "bold" if isinstance(span, Bold) else "cyan" if isinstance(span, Mono) else style
    )


def show(*parts: Part) -> None:
    console = Console()
    for part in parts:
        match part:
            case Text():
                console.print(Styled.assemble(*map(_styled, part.spans)), soft_wrap=True)
            case Code(text):
                console.print(_styled("\n".join(f"  {line}" for line in text.split("\n"))), soft_wrap=True)
            case Small(text):
                console.print(_styled(text, "dim"), soft_wrap=True)
            case Markdown(text):
                console.print(_styled(f"\n{text}"), soft_wrap=True)
