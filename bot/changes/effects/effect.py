"""What one look says about a change."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum

from agents.cluster.objects import Obj, name_of
from agents.diagnosis.evidence import Evidence
from bot.changes.plan import Plan, Request


class Seen(IntEnum):
    """The worst first."""

    FAILED = 1  # and it will not pass by itself
    FAILING = 2  # in a way that sometimes passes
    PENDING = 3  # on its way
    UNTESTED = 4  # nothing has exercised it, or something else hides its effect
    WORKING = 5


@dataclass(frozen=True)
class Effect:
    seen: Seen
    detail: str  # a sentence
    restarts: dict[str, int] = field(default_factory=dict)  # of the pods that carry the change, by uid


@dataclass(frozen=True)
class Look:
    evidence: Evidence
    plan: Plan
    request: Request
    later_rollout: str = ""  # what has changed the target's pod template since, if anything

    def changed(self, path: str) -> bool:
        return any(changed.startswith(path) for changed in self.request.expected)


def overtaken(look: Look, workload: Obj) -> Effect:
    return Effect(
        Seen.UNTESTED,
        f"It was overtaken: {look.later_rollout} has changed {name_of(workload)} since, "
        "so its pods no longer show what this change did.",
    )


def together(effects: Iterable[Effect]) -> Effect:
    """A change is as good as its worst effect."""
    found = list(effects)
    worst = min(effect.seen for effect in found)
    details = dict.fromkeys(effect.detail for effect in found if effect.seen == worst)
    restarts = {uid: number for effect in found for uid, number in effect.restarts.items()}
    return Effect(worst, " ".join(list(details)[:3]), restarts)
