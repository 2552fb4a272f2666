"""A plan: one exact change, as it was shown, and how far it has come."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from agents.cluster.objects import Obj, Ref
from agents.remedies import Remedy

ANNOTATION = "firstfive/approval"
State = Literal[
    "pending",  # waits for clicks
    "approved",  # claimed; nothing has been sent
    "executing",  # the write may have been sent
    "applied",
    "verified",
    "unverified",  # applied, but nothing has shown what it does
    "relapsed",  # verified, and then the fault came back
    "failed",
    "timed out",
    "reverted",
    "undone",
    "overtaken",  # applied, and then its fields were changed again
    "rejected",
    "expired",
    "stale",
    "superseded",
    "not applied",
]
RUNNING: tuple[State, ...] = ("approved", "executing")
UNDOABLE: tuple[State, ...] = ("applied", "verified", "unverified", "relapsed", "failed", "timed out")


class Thread(NamedTuple):
    channel: str
    ts: str

    def __str__(self) -> str:
        return f"{self.channel}:{self.ts}"


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Person(Frozen):
    id: str
    name: str

    def __str__(self) -> str:
        return f"@{self.name} ({self.id})" if self.id else self.name


BOT = Person(id="", name="firstfive")


class Origin(Frozen):
    """Who asked for a change, where and why."""

    cluster: str
    thread: Thread
    requester: Person
    reason: str


class Eviction(Frozen):
    pod: Ref
    uid: str


class Request(Frozen):
    """Exactly what Approve sends. It can hold unredacted values, so it is erased when no longer needed."""

    patch: list[Obj] = []
    job: Obj | None = None
    evictions: list[Eviction] = []
    inverse: list[Obj] = []
    fingerprint: str = ""
    expected: dict[str, Any] = {}  # each changed field's new value
    before: Obj = {}  # the parts of the target that change, for Undo
    after: Obj = {}
    template: str = ""  # a digest of the pod template that the write leaves, to tell a later rollout from ours


class Plan(Frozen):
    id: str
    origin: Origin
    title: str
    target: Ref
    uid: str
    remedy: Remedy | None = None
    undoes: str = ""
    diff: str
    warnings: list[str]
    approvals_needed: int
    self_approval: bool
    last_change: str  # the target's approval annotation when the plan was made
    watched: list[Ref]  # the workloads whose pods must be ready afterwards
    created: float
    expires: float
    request: Request | None

    state: State = "pending"
    version: int = 0
    detail: str = ""
    approvers: list[Person] = []
    anchor: str = ""
    applied: float = 0
    steady_since: float = 0
    blind_since: float = 0  # when the run of failed looks began
    failing_since: float = 0
    was_failing: bool = False  # the target was not fully rolled out and ready when the write was sent
    pods_seen: dict[str, int] = {}  # restarts by pod uid, at the last look
    frozen_by: str = ""  # while it is pending
    offered_restart: bool = False
    due: float | None = None
    card: str | None = None

    @property
    def can_undo(self) -> bool:
        return self.state in UNDOABLE and bool(self.request and self.request.inverse)

    @property
    def annotation(self) -> str:
        return f"plan {self.id} approved by {','.join(person.id for person in self.approvers)}"

    @property
    def story(self) -> str:
        """One sentence, for the session and the incident note."""
        approved = f", approved by {' and '.join(map(str, self.approvers))}" if self.approvers else ""
        return (
            f"{self.title} ({self.target}), asked for by {self.origin.requester}{approved}: {self.state}. {self.detail}"
        ).strip()
