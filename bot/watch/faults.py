"""A fault as the watchers report it, and an alert as Slack shows it."""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from agents.diagnosis.findings import Finding, count, listed, shorten
from agents.diagnosis.verdict import Diagnosis
from bot.changes.plan import Frozen, Thread
from bot.messages import Bold, Button, Buttons, Message, Mono, Part, Small, Text

_MOST_LISTED = 10
_MOST_NEW_QUOTES = 2
_WIDESPREAD = 3  # namespaces


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class Fault:
    source: str  # the watcher that vouches for it, and so may also declare it over
    id: str
    channel: str
    finding: Finding
    priority: int
    diagnosis: Diagnosis | None = None
    grouped_by: str = ""  # where its source has decided what belongs together

    @property
    def root(self) -> str:
        return self.finding.root or str(self.finding.object)

    @property
    def group(self) -> str:
        return self.grouped_by or self.root


class Member(Frozen):
    source: str
    object: str
    namespace: str
    code: str
    cause: str
    priority: int
    infrastructure: bool
    next_step: str
    missing_since: float = 0
    root: str = ""
    quote: str = ""  # a digest of the line that the cause rests on; a first look can find the log gone
    specs: str = ""
    new_quotes: int = 0  # how often it has ended with another line, with nothing edited

    @property
    def identity(self) -> str:
        """Members that share it have one cause. A shared root explains whatever each of them logs."""
        return f"{self.code} {self.root}"

    def is_same_fault(self, earlier: "Member") -> bool:
        if self.code != earlier.code or earlier.root not in ("", self.root):
            return False
        if self.quote == earlier.quote or not (self.quote and earlier.quote):
            return True
        # A noisy program ends with another line every time. Once it has shown that, only an edit makes a line new.
        return self.specs == earlier.specs and earlier.new_quotes >= _MOST_NEW_QUOTES

    def after(self, earlier: "Member") -> "Member":
        """This member as the successor of an earlier one, whose count of new lines it carries on."""
        if self.specs != earlier.specs:
            return self
        return self.but(
            new_quotes=earlier.new_quotes + int(not self.is_same_fault(earlier) and self.code == earlier.code)
        )

    @classmethod
    def of(cls, fault: Fault) -> "Member":
        finding = fault.finding
        about = fault.diagnosis.about[0] if fault.diagnosis and fault.diagnosis.about else finding.object
        return cls(
            source=fault.source,
            object=str(about),
            namespace=about.namespace,
            code=finding.code,
            cause=shorten(finding.cause, 400),
            priority=fault.priority,
            infrastructure=finding.infrastructure,
            next_step=finding.remedy.title if finding.remedy else finding.shown_by,
            root=fault.root,
            quote=_digest(re.sub(r"\b[0-9a-f]{8,}\b|\d+", "#", finding.quote)) if finding.quote else "",
            specs=fault.diagnosis.specs if fault.diagnosis else "",
        )


class Alert(Frozen):
    key: str
    cluster: str
    channel: str
    members: dict[str, Member]
    opened: float
    digest: bool = False
    grown: float = 0
    ts: str = ""
    resolved: float = 0
    deleted: bool = False  # it ended because what it was about is gone
    reopened: int = 0
    returned: float = 0
    flaps: int = 0  # returns in a row that came quickly, with nothing changed
    told: list[str] | None = None  # the identities of the causes that anyone was told of
    announced: int | None = None  # the most urgent priority that anyone was told of
    eased: float = 0  # since when it has been less urgent than that
    offered: list[str] = []  # the codes whose fix is in the thread
    acknowledged_by: str = ""
    snoozed_until: float = 0
    news: str = ""  # a reply that the thread is owed
    urgent: bool = False  # the channel is owed that reply too
    shown: str = ""  # the state that Slack has
    drawing_until: float = 0  # a lease, so that one replica posts it

    @property
    def thread(self) -> Thread:
        return Thread(self.channel, self.ts)

    @property
    def group(self) -> str:
        return self.key.split("|", 2)[2]

    def saying(self, news: str) -> "Alert":
        """Only those who follow a thread hear of a reply, so bad news about an outage goes to the channel as well."""
        return self.but(news=news, urgent=self.priority <= 1)

    @property
    def state(self) -> str:
        """What is worth an edit. A cause's wording is not: it holds counts and ages."""
        faults = sorted(
            f"{key} {each.code} {each.priority} {each.quote} {each.root}" for key, each in self.members.items()
        )
        return hashlib.sha256(
            repr((faults, bool(self.resolved), self.reopened, self.acknowledged_by, self.snoozed_until)).encode()
        ).hexdigest()

    @property
    def priority(self) -> int:
        places = {each.namespace for each in self.members.values() if each.infrastructure and each.namespace}
        return (
            0
            if len(places) >= _WIDESPREAD and not self.digest
            else min(each.priority for each in self.members.values())
        )

    def own(self, faults: list[Fault]) -> list[Fault]:
        """Those that it shows, most urgent first."""
        shown = {(self.channel, key, each.code) for key, each in self.members.items()}
        found = [each for each in faults if (each.channel, each.id, each.finding.code) in shown]
        return sorted(found, key=lambda each: each.priority)

    def fix_owed(self, faults: list[Fault]) -> Fault | None:
        """A cause that shows after the thread has opened is worth replies if it brings a fix, once for each code."""
        if self.digest or self.resolved or self.snoozed_until:
            return None
        return next(
            (each for each in self.own(faults) if each.finding.remedy and each.finding.code not in self.offered), None
        )


def _clock(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%H:%M} UTC"


def message(alert: Alert) -> Message:
    members = sorted(alert.members.values(), key=lambda each: (each.priority, bool(each.namespace), each.object))
    first, places = members[0], {each.namespace for each in members if each.namespace}
    headline = (
        f"{count(len(members), 'fault')} in {listed(sorted(places), 3) or 'the cluster'}."
        if alert.digest
        else first.cause
    )
    if alert.resolved:
        label = "⚪ Closed, since it was deleted" if alert.deleted else "✅ Resolved"
    else:
        label = f"{'🔴' if alert.priority < 2 else '🟠'} P{alert.priority}"
    parts: list[Part] = [Text(Bold(f"{label}: {headline}"))]
    if alert.digest:
        parts += [
            Text(f"P{each.priority} ", Mono(each.object), f" {shorten(each.cause, 200)}")
            for each in members[:_MOST_LISTED]
        ]
        parts += [Text(f"And {len(members) - _MOST_LISTED} more.")] * (len(members) > _MOST_LISTED)
    else:
        parts.append(Text(Bold("Affects: "), listed((each.object for each in members), 8)))
    small = [f"Cluster {alert.cluster}", f"Since {_clock(alert.opened)}"]
    small += [] if alert.digest else ["Infrastructure" if first.infrastructure else "Application"]
    small += [f"Came back {count(alert.reopened, 'time')}"] * bool(alert.reopened)
    small += [f"Acknowledged by {alert.acknowledged_by}"] * bool(alert.acknowledged_by)
    if alert.resolved:
        small.append(f"Ended at {_clock(alert.resolved)}")
    else:
        step = "mention me here with a name, for its evidence and fix" if alert.digest else first.next_step
        parts.append(Text(Bold("Next: "), Mono(step) if step.startswith("kubectl") else step))
        small += [f"Snoozed until {_clock(alert.snoozed_until)}"] * bool(alert.snoozed_until)
        buttons = [Button("Acknowledge", "acknowledge", "alert")] * (not alert.acknowledged_by)
        parts.append(Buttons(*buttons, Button("Snooze", "snooze", "alert")))
    return Message(f"{label}: {headline}", [*parts, Small(" · ".join(small))])
