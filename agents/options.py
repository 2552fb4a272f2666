"""The agents' part of the configuration: models, budgets, runbooks, skills and MCP servers."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

AgentName = Literal["coordinator", "diagnostics", "operator", "knowledge", "summariser"]
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds_in(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw]?)", text.strip().lower()):
        return float(match[1]) * _UNITS[match[2]]
    raise ValueError(f"{text[:40]!r} is not a duration such as 90s, 15m, 2h or 7d")


def _unambiguous(given: Any) -> Any:
    if re.fullmatch(r"[\d.]+", text := str(given).strip()) and 0 < float(text) < 120:
        raise ValueError(f"{text} has no unit. Write {text}m for minutes, or {text}s for seconds")
    return given


def _existing(path: Path, info: ValidationInfo) -> Path:
    """Relative to the config file, so that it does not matter where the bot is started."""
    found: Path = (info.context or {}).get("folder", Path.cwd()) / path.expanduser()
    if not found.exists():
        raise ValueError(f"{found} does not exist")
    return found


Seconds = Annotated[float, BeforeValidator(seconds_in), Field(ge=0)]
# For what is usually minutes or more, where a small bare number is unlikely to mean seconds.
LongSeconds = Annotated[Seconds, BeforeValidator(_unambiguous)]
Existing = Annotated[Path, AfterValidator(_existing)]
Positive = Annotated[int, Field(gt=0)]


class Options(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="forbid", frozen=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _any_letter_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = {name.replace("_", ""): to_camel(name) for name in cls.model_fields}
        named = {known.get(re.sub("[_-]", "", str(key)).lower(), key): value for key, value in given.items()}
        # An empty section is an absent one, but "readOnly:" with no value is a slip.
        switches = [to_camel(name) for name, each in cls.model_fields.items() if isinstance(each.default, int | float)]
        return {key: value for key, value in named.items() if value is not None or key in switches}


class Budget(Options):
    """Every limit on the models, in one place."""

    call_timeout: Seconds = 60
    retries: Annotated[int, Field(ge=0, le=5)] = 1
    turn_calls: Positive = 10
    turn_time: Seconds = 180
    turn_tokens: Positive = 200_000
    turn_cost: float | None = None
    day_calls: Positive = 2000
    day_time: Seconds | None = None
    day_tokens: Positive = 20_000_000
    day_cost: float | None = None
    history_characters: Positive = 6000
    input_price: float = 0  # per million tokens, in the currency of the cost limits
    output_price: float = 0

    @model_validator(mode="after")
    def _priced(self) -> Self:
        if (self.turn_cost or self.day_cost) and not (self.input_price or self.output_price):
            raise ValueError("a cost limit needs inputPrice and outputPrice")
        return self


class McpServer(Options):
    agents: Annotated[list[Literal["diagnostics", "operator", "knowledge"]], Field(min_length=1)]
    channels: Annotated[list[str], Field(min_length=1)]
    tools: Annotated[list[str], Field(min_length=1)]
    url: str | None = None
    command: list[str] = []
    headers_from_env: dict[str, str] = {}

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url or command")
        return self


class AgentOptions(Options):
    models: dict[AgentName, str] = {}
    budget: Budget = Budget()
    runbooks: Existing | None = None
    runbooks_url: Annotated[str, Field(pattern="^https?://")] | None = None
    skills: Existing | None = None
    note_template: Existing | None = None
    mcp: dict[Annotated[str, Field(pattern="^[a-z][a-z0-9]{0,19}$")], McpServer] = {}


def explain(error: ValidationError) -> str:
    """The first problem, in one line."""
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"] if part != "[key]")
    said = {
        "extra_forbidden": "there is no such setting"
        + "; write a.b as b indented under a" * ("." in "".join(map(str, first["loc"]))),
        "model_type": "expected indented key: value lines",
    }.get(first["type"], first["msg"].removeprefix("Value error, "))
    return f"{place}: {said}" if place else said
