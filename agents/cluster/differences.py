"""Field-by-field differences between two objects, and the notation for a field's path. Pure."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agents.errors import Refusal


@dataclass(frozen=True)
class Named:
    """The item of a list that has this name, such as a container."""

    name: str


Path = tuple[str | int | Named, ...]
_PLAIN = r"[A-Za-z_][\w-]*"
_STEP = re.compile(rf'(?:^|\.)({_PLAIN})|\[(\d{{1,4}})\]|\["([^"\\]+)"\]|\[([\w.-]+)\]', re.A)


@dataclass(frozen=True)
class Difference:
    path: Path
    old: Any  # None where the field is absent
    new: Any


def path_text(path: Path) -> str:
    def text(step: str | int | Named) -> str:
        if isinstance(step, Named):
            return f"[{json.dumps(step.name)[1:-1]}]"
        return f".{step}" if re.fullmatch(_PLAIN, str(step), re.A) else f"[{json.dumps(step)}]"

    return "".join(map(text, path)).removeprefix(".")


def parse_path(text: str) -> Path:
    steps = list(_STEP.finditer(text))
    if not steps or "".join(step[0] for step in steps) != text:
        raise Refusal(f"{text[:80]!r} is not a field path. Write it like spec.template.spec.containers[app].ports[0].")
    return tuple(step[1] or step[3] or (int(step[2]) if step[2] else Named(step[4])) for step in steps)


def _children(value: Any) -> dict[str | int | Named, Any] | None:
    """The parts of a value, or None for one that is compared whole."""
    if isinstance(value, dict) and value:
        return dict(value)
    if not (isinstance(value, list) and value and all(isinstance(item, dict) for item in value)):
        return None
    names = [item.get("name") for item in value]
    if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
        return {Named(item["name"]): {key: each for key, each in item.items() if key != "name"} for item in value}
    return dict(enumerate(value))


def differences(old: Any, new: Any, path: Path = ()) -> Iterator[Difference]:
    if old == new:
        return
    before, after = _children(old), _children(new)
    if (before is None and (after is None or old not in (None, {}, []))) or (
        after is None and new not in (None, {}, [])
    ):
        yield Difference(path, old, new)
        return
    before, after = before or {}, after or {}
    for step in before | after:
        yield from differences(before.get(step), after.get(step), (*path, step))
    # Order matters to init containers, and to variables that refer to each other.
    order = [
        [step.name for step in one if isinstance(step, Named) and step in other]
        for one, other in ((before, after), (after, before))
    ]
    if order[0] != order[1]:
        yield Difference((*path, "(order)"), *order)
