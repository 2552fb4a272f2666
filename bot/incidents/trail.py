"""/k8s-audit and its twins by mention and in the terminal: filters, pages and exports."""

import csv
import io
import json
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime, timedelta

from agents.cluster.scope import Scope
from agents.diagnosis.findings import shorten
from agents.errors import Refusal
from agents.options import seconds_in
from bot.messages import Bold, Button, Buttons, Code, Message, Mono, Part, Small, Text, plain
from bot.store.audit import Entry, Filter, Trail, stamp

PAGE = 20
_DIFF_LINES = 12
HELP = Message(
    "How to use /k8s-audit",
    [
        Text(
            Bold("/k8s-audit"), " shows who asked for, approved and applied each change in this channel's namespaces."
        ),
        Code(
            "/k8s-audit                          the latest entries\n"
            "/k8s-audit shop                     one namespace\n"
            "/k8s-audit user @ana since 24h      also: cluster NAME, until 2027-01-31\n"
            "/k8s-audit export csv since 30d     or: export jsonl\n"
            "/k8s-audit verify                   check the hash chain\n"
            "/k8s-audit verify 12:9f86d08188     and that a card's entry is in it\n"
            "/k8s-audit scan shop                weak spots, worst first"
        ),
        Small("Times are UTC. In a thread, mention me with “audit” and the same words."),
    ],
)


@dataclass(frozen=True)
class Asked:
    filter: Filter
    export: str = ""
    words: str = ""  # the filter as it was typed, for the next page


def _moment(text: str, *, end: bool) -> str:
    try:
        if re.fullmatch(r"\d+[smhdw]", text.lower()):
            return stamp(datetime.now(UTC) - timedelta(seconds=seconds_in(text)))
        moment = datetime.fromisoformat(text.upper()) + timedelta(days=end and len(text) == 10)
        return stamp(moment.replace(tzinfo=moment.tzinfo or UTC))
    except (ValueError, OverflowError):
        raise Refusal(f"“{text[:40]}” is not a time. Use 24h, 7d, or a date as in 2027-01-31.") from None


def parse(text: str, scope: Scope, clusters: Sequence[str]) -> Asked:
    """`clusters` are those that the asker may see; none means all."""
    wanted, export, kept = Filter(scope, clusters), "", []
    words = re.sub(r"(?<!\S)-{0,2}([a-zA-Z]+)[:=]", r"\1 ", text).split()
    while words:
        key = words.pop(0).lstrip("-")
        if key.lower() in ("csv", "jsonl", "json", "export"):
            export = {"export": "csv", "json": "jsonl"}.get(key.lower(), key.lower())
            continue
        keyed = key.lower() in ("user", "by", "namespace", "ns", "n", "in", "cluster", "on", "since", "until", "before")
        if keyed and not words:
            raise Refusal(f"“{key}” needs a value. “/k8s-audit help” has examples.")
        key, value = (key.lower(), words.pop(0)) if keyed else ("user" if key.startswith("@") else "namespace", key)
        if key in ("user", "by"):
            wanted = replace(wanted, user=value.lstrip("@") or value)
        elif key in ("cluster", "on"):
            if value not in (clusters or [value]):
                raise Refusal(f"This channel does not see cluster {value[:60]}. It sees {', '.join(clusters)}.")
            wanted = replace(wanted, clusters=[value])
        elif key in ("since", "until"):
            value = _moment(value, end=key == "until")
            wanted = replace(wanted, since=value) if key == "since" else replace(wanted, until=value)
        elif key == "before":
            if not re.fullmatch(r"[0-9]{1,18}", value):
                raise Refusal("“before” takes an entry's number. For a time, use “until”.")
            wanted = replace(wanted, before=int(value))
            continue
        elif wanted.namespace or not scope.allows(value.lower()):
            raise Refusal(
                f"“{value[:63]}” is not a filter, or a namespace within {scope}. “/k8s-audit help” has examples."
            )
        else:
            wanted = replace(wanted, namespace=value.lower())
        kept += [key, value]
    return Asked(wanted, export, " ".join(kept))


def _plan_parts(entries: list[Entry]) -> list[Part]:
    latest = entries[0]
    people = [
        f"Asked for by {latest.requester}" * bool(latest.requester),
        f"approved by {latest.approvers}" * bool(latest.approvers),
    ]
    heading = Text(
        Bold(latest.title),
        "  ",
        Mono(f"{latest.target or latest.namespace or 'nodes'} on {latest.cluster}"),
        f"\n{', '.join(filter(None, people))}".rstrip(),
    )
    lines = []
    for entry in reversed(entries):
        by = "a click by" if entry.event == "refused" else "by"
        who = f" {by} @{entry.actor_name} ({entry.actor_id})" if entry.actor_id else ""
        detail = f": {shorten(entry.detail, 130)}" if entry.detail else ""
        lines.append(f"#{entry.id} {entry.at[:19].replace('T', ' ')} {entry.event}{who}{detail}")
    diff = latest.diff.splitlines()
    cut = [f"… {len(diff) - _DIFF_LINES} more lines, in the export"] * (len(diff) > _DIFF_LINES)
    diff = [line if len(line) <= 200 else f"{line[:200]}… (whole in the export)" for line in diff[:_DIFF_LINES]]
    return [heading, Code("\n".join([*lines, *[""] * bool(diff), *diff, *cut]))]


async def page(trail: Trail, asked: Asked) -> Message:
    entries = await trail.page(asked.filter, PAGE + 1)
    if not entries:
        return plain(f"The trail has no {'matching ' * bool(asked.words)}entries for {asked.filter.scope}.")
    plans: dict[str, list[Entry]] = {}
    for entry in entries[:PAGE]:
        plans.setdefault(entry.plan or str(entry.id), []).append(entry)
    parts = [part for group in plans.values() for part in _plan_parts(group)]
    parts.append(Small("Newest first. Times are UTC."))
    if len(entries) > PAGE:
        parts.append(Buttons(Button("Older", "audit", f"{asked.words} before {entries[PAGE - 1].id}".strip())))
    return Message("The audit trail", parts)


def _csv_row(cells: Sequence[object]) -> str:
    # A spreadsheet runs a cell that starts with one of these as a formula, and a diff always does.
    safe = [f"'{cell}" if re.match(r"[\t\r\n]|\s*[=+\-@＝＋－＠]", str(cell)) else cell for cell in cells]  # noqa: RUF001
    csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(safe)
    return line.getvalue()


async def export(trail: Trail, asked: Asked) -> AsyncIterator[str]:
    if asked.export == "csv":
        yield _csv_row([each.name for each in fields(Entry)])
    async for entry in trail.everything(asked.filter):
        yield _csv_row(list(vars(entry).values())) if asked.export == "csv" else json.dumps(asdict(entry)) + "\n"
