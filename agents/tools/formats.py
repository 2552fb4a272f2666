"""Objects as text, laid out as kubectl would. Pure."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import yaml

from agents.cluster.objects import Obj, dig
from agents.diagnosis.evidence import last_seen
from agents.diagnosis.findings import shorten, span


def columns(heading: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    table = [[name.upper() for name in heading], *([shorten(str(cell), 400) for cell in row] for row in rows)]
    widths = [max(len(row[index]) for row in table) for index in range(len(heading))]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def as_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=200).rstrip()


def as_json(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False)


def events_table(events: list[Obj], *, with_namespace: bool = False) -> str:
    def row(event: Obj) -> list[str]:
        place = f"{dig(event, 'metadata.namespace')}/" * with_namespace
        about = f"{place}{dig(event, 'involvedObject.kind', '').lower()}/{dig(event, 'involvedObject.name')}"
        times = event.get("count") or dig(event, "series.count", 1)
        seen = span((datetime.now(UTC) - last_seen(event)).total_seconds()) + f" (x{times})" * (times > 1)
        return [seen, event.get("type", ""), event.get("reason", ""), about, event.get("message", "")]

    newest_first = sorted(events, key=last_seen, reverse=True)
    return (
        columns(["last seen", "type", "reason", "object", "message"], map(row, newest_first))
        if events
        else "No events."
    )
