"""Verdicts, scans and help as messages. The cause comes first; a tired person may read nothing else. Pure."""

import json
from collections.abc import Sequence
from itertools import groupby

from agents.cluster.objects import Ref
from agents.diagnosis.findings import Finding, count, listed, shorten
from agents.diagnosis.verdict import Diagnosis
from agents.tools.turn import Source
from bot.messages import Bold, Button, Buttons, Code, Link, Markdown, Message, Mono, Part, Small, Text

_MARKS = {True: "🟢", False: "🔴", None: "⚪"}
SEVERITY_MARKS = {"critical": "🔴", "warning": "🟠"}
_MOST_LISTED = 10
LONGEST_PICK = 900  # what a button's value can carry, escaped

HELP = Message(
    "What I can do",
    [
        Text(Bold("Ask in your own words"), ", or mention me under an alert."),
        Code("why is checkout stuck in shop?\nweb can't reach sessions\nwhat's broken?"),
        Text(Bold("Look"), ", as with kubectl. A pasted line works too."),
        Code("logs cart --previous\nget pods in shop\nrollout history checkout"),
        Text(Bold("Change"), ". You get the diff first, and nothing happens until an approver clicks."),
        Code(
            "rollback checkout\nscale checkout to 5\nrestart cart\nset image checkout registry.example/checkout:1.4\n"
            "set resources cart --limits memory=512Mi\nset env orders QUEUE=orders\nset config flags MODE=stable\n"
            "autoscale cart --min 2 --max 8\npause, resume, suspend, trigger, evict, cordon, uncordon or drain NAME"
        ),
        Text(Bold("Also")),
        Code(
            "runbook database failover   search runbooks and past incidents\n"
            "write that up               an incident note\n"
            "undo                        propose undoing this thread's last change\n"
            "freeze, unfreeze            stop and allow all changes\n"
            "stop                        cancel my current answer\nstatus                      what I am watching\n"
            "audit, scan                 as /k8s-audit help explains"
        ),
    ],
)


def pick_buttons(text: str, choices: Sequence[tuple[str, Ref]]) -> Buttons:
    """A click asks `text` again about that choice, as the person who clicked."""
    several = len({cluster for cluster, _ in choices}) > 1
    kinds = len({(cluster, ref.namespace, ref.name) for cluster, ref in choices}) < len(choices)
    return Buttons(
        *(
            Button(
                f"{ref.kind + ' ' if kinds else ''}{ref.namespace}/{ref.name}".lstrip("/") + f" on {cluster}" * several,
                "pick",
                json.dumps([text[:LONGEST_PICK], cluster, ref.kind, ref.namespace, ref.name], ensure_ascii=False),
            )
            for cluster, ref in choices[:_MOST_LISTED]
        )
    )


def unchecked_part(unchecked: dict[str, str]) -> list[Part]:
    lines = [f"{what} ({shorten(why, 140)})" for what, why in list(unchecked.items())[:4]]
    more = f"; and {len(unchecked) - 4} more" * (len(unchecked) > 4)
    return [Text(Bold("Not checked: "), "; ".join(lines) + more)] if lines else []


def fault_line(finding: Finding) -> Text:
    others = f" Also: {listed(f'{each.namespace}/{each.name}' for each in finding.also)}." if finding.also else ""
    place = finding.object.namespace or finding.object.kind.lower()
    return Text(
        f"{SEVERITY_MARKS.get(finding.severity, '⚪')} ", Mono(place), f" {shorten(finding.cause, 260)}{others}"
    )


def evidence_parts(finding: Finding) -> list[Part]:
    parts: list[Part] = []
    if finding.changed:
        parts += [Text(Bold("What changed")), Code("\n".join(finding.changed))]
    lines = [shorten(line, 320) for line in finding.evidence[:7]]
    return [*parts, Text(Bold("Evidence")), Code("\n".join([*lines, f"$ {finding.shown_by}"]))]


def verdict_parts(diagnosis: Diagnosis) -> list[Part]:
    findings = diagnosis.findings
    mark = SEVERITY_MARKS.get(findings[0].severity, "🟠") if findings else _MARKS[diagnosis.healthy]
    parts: list[Part] = [Text(f"{mark} ", Bold(diagnosis.verdict), diagnosis.guessed and f"\n{diagnosis.guessed}")]
    if findings and (len(findings) == 1 or not diagnosis.surveyed):
        parts += evidence_parts(findings[0])
    rest = (
        findings
        if findings and findings[0].also
        else [each for each in findings[1:] if each.cause not in diagnosis.verdict]
    )
    parts += map(fault_line, rest[:_MOST_LISTED])
    if len(rest) > _MOST_LISTED:
        parts.append(
            Text(
                f"And {len(rest) - _MOST_LISTED} more, in "
                f"{listed(each.object.namespace for each in rest[_MOST_LISTED:])}."
            )
        )
    parts += [Text(each.cause) for each in diagnosis.notes[:3] if each.cause not in diagnosis.verdict and not findings]
    return parts + unchecked_part(diagnosis.unchecked)


def footer(diagnosis: Diagnosis, cluster: str, *more: str) -> Small:
    return Small(" · ".join(filter(None, [f"Cluster {cluster}", listed(diagnosis.about[:1]), *more])))


def source_span(source: Source) -> str | Link:
    return Link(source.title, source.url) if source.url else Mono(source.title)


def answer_parts(text: str, cited: Sequence[Source], troubles: Sequence[str]) -> list[Part]:
    parts: list[Part] = [Markdown(text)] if text else []
    parts += [Text(f"[{number}] ", source_span(source)) for number, source in enumerate(cited, 1)]
    return parts + [Small(trouble) for trouble in troubles if trouble]


def scan_parts(findings: list[Finding], unchecked: dict[str, str], most: int) -> list[Part]:
    by_severity = {level: len(list(group)) for level, group in groupby(findings, lambda each: each.severity)}
    totals = listed(f"{number} {'minor' if level == 'info' else level}" for level, number in by_severity.items())
    heading = (
        f"{count(len(findings), 'weak spot')}: {totals}."
        if findings
        else "No weak spots" + " in what I could read" * bool(unchecked) + "."
    )
    groups = [(key, list(group)) for key, group in groupby(findings, lambda each: (each.severity, each.object))]
    parts: list[Part] = [Text(Bold(heading))]
    for (level, ref), group in groups[:most]:
        parts.append(
            Text(
                f"{SEVERITY_MARKS.get(level, '⚪')} ",
                Mono(str(ref)),
                " " + "; ".join(each.cause.rstrip(".") for each in group[:6]),
            )
        )
    if len(groups) > most:
        parts.append(Small(f"{len(groups) - most} more are not shown. Name a namespace, or run firstfive scan."))
    return parts + unchecked_part(unchecked)
