"""Takes back one change's fields, and leaves alone whatever else has happened to the object since. Pure."""

from collections.abc import Iterator
from typing import Any

from agents.cluster.differences import Named, Path, path_text
from agents.cluster.objects import Obj
from bot.changes.patches import Edit

_Items = dict[str, Obj]


class ChangedSince(Exception):
    def __init__(self, field: str) -> None:
        super().__init__(field)
        self.field = field


def _are_mappings(*values: Any) -> bool:
    return all(value is None or isinstance(value, dict) for value in values)


def _by_name(value: Any) -> _Items | None:
    """A list such as containers or env, by its items' names. An absent list is an empty one."""
    if value is None:
        return {}
    if not (isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value)):
        return None
    items = {item["name"]: item for item in value}
    return items if len(items) == len(value) else None


def narrowed(value: Any, other: Any) -> Any:
    """`value` without what `other` shares, so that a plan stores no secret that it does not change."""
    if isinstance(value, dict) and isinstance(other, dict):
        return {key: narrowed(each, other.get(key)) for key, each in value.items() if each != other.get(key)}
    items, others = _by_name(value), _by_name(other)
    if items and others:  # every name stays, since it gives a removed item its place back
        return [{"name": name} | narrowed(item, others.get(name)) for name, item in items.items()]
    return value


def _items_taken_back(before: _Items, after: _Items, live: _Items, path: Path) -> list[Obj] | None:
    items = dict(live)
    for name in before | after:
        old, new, now, item_path = before.get(name), after.get(name), live.get(name), (*path, Named(name))
        if old and new and now:
            items[name] = _taken_back(old, new, now, item_path)
        elif old != new and now not in (old, new):
            raise ChangedSince(path_text(item_path))
        elif not old:
            items.pop(name, None)
        elif not new:
            items[name] = old
    # Order matters to init containers, and to variables that refer to each other, so only our own moves are undone.
    was_reordered = [name for name in before if name in after] != [name for name in after if name in before]
    order = [name for name in live if name in items]
    if was_reordered:
        earlier = iter([name for name in before if name in order])
        order = [next(earlier) if name in before else name for name in order]
    place = 0
    for name in (name for name in before if name in items):
        if name not in order:
            order.insert(place, name)
        place = order.index(name) + 1
    return [items[name] for name in order] or None


def _taken_back(before: Any, after: Any, live: Any, path: Path) -> Any:
    if before in (after, live):
        return live
    if _are_mappings(before, after, live) and live is not None:
        old, new = before or {}, after or {}
        fields = {key: _taken_back(old.get(key), new.get(key), live.get(key), (*path, key)) for key in old | new}
        kept = {key: value for key, value in (live | fields).items() if value is not None}
        return kept if kept or before is not None else None
    old_items, new_items, items = _by_name(before), _by_name(after), _by_name(live)
    if old_items is not None and new_items is not None and items is not None:
        return _items_taken_back(old_items, new_items, items, path)
    if live == after:
        return before
    lists = (before, after, live)
    if all(isinstance(each, list) and len(each) == len(live) and _are_mappings(*each) for each in reversed(lists)):
        return [_taken_back(*item, (*path, index)) for index, item in enumerate(zip(*lists, strict=True))]
    raise ChangedSince(path_text(path))


def _edits(live: Any, wanted: Any, path: Path) -> Iterator[Edit]:
    if live == wanted:
        return
    items, wanted_items = _by_name(live), _by_name(wanted)
    if isinstance(live, dict) and isinstance(wanted, dict):
        for key in live | wanted:
            yield from _edits(live.get(key), wanted.get(key), (*path, key))
    elif items and wanted_items and list(items) == list(wanted_items):
        for name in items:
            yield from _edits(items[name], wanted_items[name], (*path, Named(name)))
    else:
        yield path, wanted


def edits_to_undo(before: Obj, after: Obj, live: Obj) -> list[Edit]:
    """Raises `ChangedSince` if a field of the change no longer has the value that the change gave it."""
    return list(_edits(live, _taken_back(before, after, live, ()), ()))
