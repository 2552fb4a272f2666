"""The incident note. Its timeline, cause and changes come from the records; a model may add only the prose. Pure."""

import re
from collections.abc import Sequence
from pathlib import Path
from string import Template

from agents.diagnosis.findings import listed
from agents.errors import Refusal
from bot.changes.plan import Plan
from bot.incidents.memory import Incident
from bot.store.audit import Entry, stamp

UNKNOWN = "not established"
_SECTIONS = ("subject", "summary", "impact", "timeline", "cause", "changes", "follow_ups")
_PROSE = re.compile(
    r"(Summary|Impact|Follow-?ups)\**:\**\s*(.*?)(?=[\s*#-]*(?:Summary|Impact|Follow-?ups)\**:|\Z)", re.I | re.S
)


def template(path: Path | None) -> Template:
    file = path or Path(__file__).with_name("note.md")
    try:
        found = Template(file.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError):
        raise Refusal(f"Cannot read the note template {file}. Save it as a UTF-8 text file.") from None
    if unknown := set(found.get_identifiers()) - set(_SECTIONS):
        raise Refusal(f"{file} uses ${unknown.pop()}. A note template may use ${', $'.join(_SECTIONS)}.")
    return found


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#~])", r"\\\1", " ".join(text.split()))


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {_literal(line)}" for line in lines if line.strip())


def write(
    house: Template, incidents: list[Incident], plans: list[Plan], entries: list[Entry], findings: str, prose: str
) -> str:
    said = {
        key.lower().replace("-", ""): text.strip()
        for key, text in _PROSE.findall(prose)
        if UNKNOWN not in text.lower()[:20]
    }
    events = [(stamp(each.at), f"Found {each.code} in {each.subject}") for each in incidents]
    events += [
        (each.at, f"“{each.title}” {each.event}" + f" by @{each.actor_name}" * bool(each.actor_id))
        for each in entries
        if each.event not in ("executing", "refused")
    ]
    applied = [plan for plan in plans if plan.applied]
    outcome = (
        f" “{applied[-1].title}” was applied. Outcome: {applied[-1].state}."
        if applied
        else " No change was made from this thread."
    )
    # Prose about an incident for which nothing was found would be invention.
    said = said if incidents else {}
    short = [each[0] for each in re.finditer(r"\w+ \S+: (\d+) of (\d+) pods ready", findings) if each[1] != each[2]]
    sections = {
        "subject": _literal(listed(each.subject for each in incidents)),
        "summary": _literal(
            said.get("summary")
            or (incidents[0].verdict.split(". ")[0].rstrip(".") + "." + outcome if incidents else "")
        ),
        "impact": _literal(said.get("impact") or "; ".join(short)),
        "timeline": _bullets(
            [f"{at[:19].replace('T', ' ')} {what}" for at, what in sorted(events, key=lambda each: each[0])]
        ),
        "cause": _bullets([each.verdict for each in incidents]),
        "changes": _bullets([plan.story for plan in applied]),
        "follow_ups": _bullets(said.get("followups", "").split(";")),
    }
    return house.safe_substitute({name: text or UNKNOWN for name, text in sections.items()})
