"""The diff on the card. Values are compared raw and masked here, so that no caller can forget. Pure."""

import difflib
import hashlib
import json
from typing import Any

from agents.cluster.differences import Difference, differences, path_text
from agents.cluster.objects import Obj, annotations_of, dig, labels_of
from agents.cluster.redaction import Redactor
from bot.changes.patches import value_at
from bot.changes.plan import ANNOTATION, Eviction

_BOOKKEEPING = (
    ANNOTATION,
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
)


def comparable(obj: Obj) -> Obj:
    """Without status and the metadata that the API server keeps for itself."""
    annotations = {key: value for key, value in annotations_of(obj).items() if key not in _BOOKKEEPING}
    metadata = {"labels": labels_of(obj), "annotations": annotations}
    body = {key: value for key, value in obj.items() if key not in ("status", "metadata", "apiVersion", "kind")}
    return {"metadata": {key: value for key, value in metadata.items() if value}, **body}


def leaves(obj: Obj) -> dict[str, Any]:
    return {path_text(each.path): each.new for each in differences(None, comparable(obj))}


def template_digest(obj: Obj) -> str:
    if not (template := dig(obj, "spec.template") or dig(obj, "spec.jobTemplate.spec.template")):
        return ""
    return hashlib.sha256(json.dumps(template, sort_keys=True).encode()).hexdigest()


def fingerprint(uid: str, changes: list[Difference], evictions: list[Eviction]) -> str:
    facts = [uid, sorted((path_text(each.path), json.dumps([each.old, each.new], sort_keys=True)) for each in changes)]
    return hashlib.sha256(json.dumps([facts, sorted(each.uid for each in evictions)]).encode()).hexdigest()


def _visible(text: str) -> str:
    """Line breaks, direction overrides and invisible characters are spelled out, so they cannot forge a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def _text(value: Any) -> str:
    plain = isinstance(value, str) and value == value.strip() and value and value.isprintable()
    return str(value) if plain else _visible(json.dumps(value, ensure_ascii=False))


def _line_number(hunk_header: str) -> str:
    number = hunk_header.split("+")[1].replace(",", " ").split()[0]
    return f"    line {max(1, int(number))}:"


def _lines(old: Any, new: Any) -> list[str]:
    if not any(isinstance(value, str) and "\n" in value for value in (old, new)):
        return [f"{sign} {_text(value)}" for sign, value in (("-", old), ("+", new)) if value is not None]
    before, after = ([] if value is None else str(value).split("\n") for value in (old, new))
    hunks = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    # Only the changed lines: their neighbours may hold a secret that no rule knows, and the trail is for ever.
    return [_line_number(line) if line[0] == "@" else f"{line[0]}   {_visible(line[1:])}" for line in hunks]


def render(before: Obj | None, after: Obj, changes: list[Difference]) -> list[str]:
    redactor = Redactor()
    redactor.object([before, after])  # first learn every secret, to hide it wherever else it appears
    masked = [redactor.object(before), redactor.object(after)]
    lines = []
    for change in changes:
        reordered = change.path[-1] == "(order)"
        old, new = (change.old, change.new) if reordered else (value_at(each, change.path) for each in masked)
        lines += [f"  {_visible(path_text(change.path))}", *_lines(old, new)]
        hidden = [
            [line for line in _lines(*pair) if line[0] in "+-"] for pair in ((change.old, change.new), (old, new))
        ]
        if old == new or len(hidden[0]) > len(hidden[1]):
            lines.append("! a hidden value changes here")
    return lines
