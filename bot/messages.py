"""What we say, apart from where it is shown. Slack and the terminal each draw these; strings are always literal."""

from dataclasses import dataclass
from typing import Literal


class Bold(str):
    pass


class Mono(str):
    pass


@dataclass(frozen=True)
class Link:
    """Only for addresses that come from configuration or from Slack."""

    text: str
    url: str


class Text:
    def __init__(self, *spans: str | Link) -> None:
        self.spans = [span for span in spans if span]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Small:
    text: str


@dataclass(frozen=True)
class Markdown:
    """A model's or a template's. Its links and images are shown as text."""

    text: str


@dataclass(frozen=True)
class Button:
    label: str
    action: str
    value: str
    style: Literal["primary", "danger", ""] = ""


class Buttons:
    def __init__(self, *buttons: Button) -> None:
        self.buttons = buttons


@dataclass(frozen=True)
class Chart:
    title: str
    labels: list[str]
    series: dict[str, list[float]]


Part = Text | Code | Small | Markdown | Buttons | Chart


@dataclass(frozen=True)
class Message:
    summary: str  # what a notification shows
    parts: list[Part]


def plain(text: str) -> Message:
    return Message(text, [Text(text)])
