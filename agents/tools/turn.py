"""What the tools may use during one turn. Code sets it from configuration; neither a model nor session state can."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import ParamSpec, Protocol

from pydantic import ValidationError, validate_call

from agents.cluster.connection import TIMEOUT
from agents.cluster.reader import Reader
from agents.errors import Refusal
from agents.options import explain
from agents.remedies import Remedy

P = ParamSpec("P")
CAP = 16 * 1024


@dataclass(frozen=True)
class Source:
    """Something that an answer can cite."""

    title: str
    text: str
    url: str = ""


@dataclass
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0
    cost: float = 0

    def add(self, other: "Usage") -> None:
        for name, amount in vars(other).items():
            setattr(self, name, getattr(self, name) + amount)


class Spending(Protocol):
    async def today(self) -> Usage: ...

    async def add(self, usage: Usage) -> None: ...


async def _nothing(_: str) -> list[Source]:
    return []


@dataclass
class Turn:
    reader: Reader
    namespace: str = ""  # used when a call names none
    channel: str = ""
    clusters: Sequence[str] = ()
    prometheus: str | None = None
    evidence: str = ""
    route: str = ""  # a specialist chosen in code, which saves the coordinator's call
    runbooks: Callable[[str], Awaitable[list[Source]]] = _nothing
    past_incidents: Callable[[str], Awaitable[list[Source]]] = _nothing
    spending: Spending | None = None
    on_tool: Callable[[str], None] = lambda _: None
    proposals: list[Remedy] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    troubles: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)


_current: ContextVar[Turn] = ContextVar("turn")


def current() -> Turn:
    if turn := _current.get(None):
        return turn
    raise Refusal("No scope has been set, so nothing can be read.")


def begin(turn: Turn) -> None:
    """For a task that ends with the turn."""
    _current.set(turn)


@contextmanager
def during(turn: Turn) -> Iterator[Turn]:
    token = _current.set(turn)
    try:
        yield turn
    finally:
        _current.reset(token)


def capped(text: str, *, keep_end: bool = False) -> str:
    data = text.encode(errors="replace")
    if len(data) <= CAP:
        return data.decode()
    kept = (data[-(CAP - 200) :] if keep_end else data[: CAP - 200]).decode(errors="ignore")
    left_out = text.count("\n") - kept.count("\n")
    note = (
        f"[{len(data) - len(kept.encode())} bytes ({left_out} {'earlier' if keep_end else 'more'} lines) left out. "
        "Ask for less.]"
    )
    return f"{note}\n{kept}" if keep_end else f"{kept}\n{note}"


def tool(function: Callable[P, Awaitable[str]]) -> Callable[P, Awaitable[str]]:
    """ADK checks no argument's type and sets no limits, so every tool gets both here."""
    checked = functools.cache(lambda: validate_call(function))

    @functools.wraps(function)
    async def bounded(*args: P.args, **kwargs: P.kwargs) -> str:
        try:
            async with asyncio.timeout(TIMEOUT):
                return capped(await checked()(*args, **kwargs))
        except ValidationError as error:
            raise Refusal(f"{explain(error)}. Correct that and try again.") from None
        except TimeoutError:
            raise Refusal(f"That took longer than {TIMEOUT} s. Ask for less, or try again.") from None

    return bounded
