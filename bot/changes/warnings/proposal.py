"""A change that has passed its dry-run, with all that a warning may need to know about it."""

from dataclasses import dataclass

from agents.cluster.objects import Obj
from agents.diagnosis.evidence import Evidence
from bot.changes.plan import Request


@dataclass(frozen=True)
class Proposed:
    evidence: Evidence
    live: Obj
    after: Obj  # as the dry-run left it
    request: Request
    revision: int | None = None  # for a rollback
    evicted: tuple[Obj, ...] = ()

    def changes(self, path: str) -> bool:
        return any(changed.startswith(path) for changed in self.request.expected)
