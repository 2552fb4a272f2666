"""Turns "set this field" into a narrow JSON patch and its inverse. Pure."""

from copy import deepcopy
from typing import Any

from agents.cluster.differences import Named, Path, path_text
from agents.cluster.objects import Obj
from agents.errors import Refusal

Edit = tuple[Path, Any]  # a value of None removes the field


def _key(parent: Any, step: str | int | Named) -> str | int | None:
    if isinstance(parent, dict):
        return step if isinstance(step, str) and parent.get(step) is not None else None
    if isinstance(parent, list) and isinstance(step, Named):
        return next(
            (i for i, item in enumerate(parent) if isinstance(item, dict) and item.get("name") == step.name), None
        )
    return step if isinstance(parent, list) and isinstance(step, int) and step < len(parent) else None


def value_at(value: Any, path: Path) -> Any:
    for step in path:
        if (key := _key(value, step)) is None:
            return None
        value = value[key]
    return value


def _nested(path: Path, value: Any) -> Any:
    for step in reversed(path):
        value = {step: value} if isinstance(step, str) else [value]
    return value


def _edit(obj: Obj, path: Path, value: Any) -> tuple[list[Obj], list[Obj]]:
    parent: Any = obj
    pointer, guards = "", list[Obj]()
    for depth, step in enumerate(path):
        key = _key(parent, step)
        if key is None:
            if value is None:
                return [], []
            if not isinstance(parent, dict if isinstance(step, str) else list) or (
                isinstance(step, Named) and depth < len(path) - 1
            ):
                raise Refusal(f"There is no {path_text(path[: depth + 1])}. Check the path with `get -o yaml`.")
            key = step if isinstance(step, str) else len(parent)
        pointer += "/" + str(key).replace("~", "~0").replace("/", "~1")
        # A list item is addressed by position, so the patch insists that the same item is still there.
        same_item = [{"op": "test", "path": f"{pointer}/name", "value": step.name}] if isinstance(step, Named) else []
        if _key(parent, step) is None:
            added = _nested(path[depth + 1 :], value)
            parent.update({key: deepcopy(added)}) if isinstance(parent, dict) else parent.append(deepcopy(added))
            return [*guards, {"op": "add", "path": pointer, "value": added}], [
                *guards,
                *same_item,
                {"op": "remove", "path": pointer},
            ]
        if depth == len(path) - 1:
            break
        guards += same_item
        parent = parent[key]
    old = parent[key]
    if value is None:
        del parent[key]
        return [*guards, *same_item, {"op": "remove", "path": pointer}], [
            *guards,
            {"op": "add", "path": pointer, "value": old},
        ]
    parent[key] = deepcopy(value)
    return (
        [*guards, *same_item, {"op": "replace", "path": pointer, "value": value}],
        [*guards, *same_item, {"op": "replace", "path": pointer, "value": old}],
    )


def patch_and_inverse(live: Obj, edits: list[Edit]) -> tuple[list[Obj], list[Obj]]:
    working, patch, inverse = deepcopy(live), list[Obj](), list[Obj]()
    for path, value in edits:
        forward, backward = _edit(working, path, value)
        patch, inverse = [*patch, *forward], [*backward, *inverse]
    return patch, inverse
