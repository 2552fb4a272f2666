"""What a check returns, and helpers for saying it as a colleague would."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from rapidfuzz import process
from rapidfuzz.distance import OSA

from agents.cluster.objects import Ref
from agents.remedies import Remedy

# idle: switched off on purpose, which matters only when asked about. starting and info are notes, not faults.
Severity = Literal["critical", "warning", "idle", "starting", "info"]
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "idle", "starting", "info")
# These do not pass by themselves, so there is nothing to wait for.
_LASTING = frozenset(
    {
        "ImageNotFound",
        "ImageNameInvalid",
        "ImageWrongPlatform",
        "ConfigKeyMissing",
        "ExecutableMissing",
        "NotExecutable",
        "RunsAsRoot",
        "PodSecurityViolation",
        "LimitRangeViolation",
        "JobFailed",
        "DeadlineExceeded",
    }
)


@dataclass(frozen=True)
class Finding:
    code: str
    object: Ref
    cause: str
    evidence: tuple[str, ...] = ()
    severity: Severity = "critical"
    command: str = ""
    remedy: Remedy | None = None
    changed: tuple[str, ...] = ()
    # Pod template fields that can cause this; a recent change to one of them is blamed. "" matches any.
    fields: tuple[str, ...] = ()
    root: str = ""  # findings with the same root are one incident
    infrastructure: bool = False
    also: tuple[Ref, ...] = ()
    quote: str = ""  # the line of a log or an alert that the cause rests on
    suspected: bool = False  # from the spec alone: a note, until a caller is seen to fail
    lasting: bool = False  # for a code that may pass by itself, this case will not

    @property
    def will_not_pass(self) -> bool:
        return self.lasting or self.code in _LASTING

    @property
    def is_fault(self) -> bool:
        return self.severity in ("critical", "warning", "idle")

    @property
    def shown_by(self) -> str:
        return self.command or f"kubectl describe {self.object.for_kubectl}"

    def explains(self, symptom: str, *evidence: str) -> "Finding":
        """This finding as the deeper cause of something else."""
        return replace(
            self, cause=f"{symptom}: {self.cause}", evidence=(*evidence, *self.evidence), severity="critical"
        )


def shorten(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def quoted(text: str, limit: int = 180) -> str:
    """The cluster's own words. Go wraps errors from the left, so a long one keeps more of its end."""
    text = " ".join(text.split()).rstrip(".")
    if len(text) > limit:
        text = f"{text[: limit // 3]}…{text[-(limit * 2 // 3) :]}"
    return f"“{text}”"


def listed(items: Iterable[object], most: int = 4) -> str:
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def span(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return count(int(seconds // size), unit)
    return count(max(0, int(seconds)), "second")


def nearest(name: str, names: Iterable[str]) -> str | None:
    others = [other for other in names if other != name]
    match = process.extractOne(name, others, scorer=OSA.normalized_similarity, processor=str.lower, score_cutoff=0.5)
    return match[0] if match else None


def near_miss(name: str, names: Iterable[str]) -> str:
    return f" The closest is {other}." if (other := nearest(name, names)) else ""
