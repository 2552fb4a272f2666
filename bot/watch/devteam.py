"""The devteam role: watches pods, workloads and nodes, and diagnoses only what looks troubled."""

import asyncio
import math
import time
from dataclasses import dataclass, replace

import structlog

from agents.cluster.kinds import KINDS, ROLLOUT_KINDS
from agents.cluster.objects import Ref
from agents.cluster.reader import Reader
from agents.cluster.scope import Scope
from agents.diagnosis.findings import Finding, listed
from agents.diagnosis.verdict import Diagnosis, diagnose_objects
from agents.errors import Refusal
from bot.clusters import Cluster
from bot.settings import Settings
from bot.watch.faults import Fault
from bot.watch.informer import Informer, Sign
from bot.watch.signs import RESTARTS_COUNT_FOR, Signs

SOURCE = "devteam"
_RISING = 3
_MOST_WATCHED_APART = 20
_AT_ONCE = 4
log = structlog.get_logger()


@dataclass
class _Case:
    checked: float = 0
    touched: bool = True
    since: float = 0  # when it first had a fault
    last_fault: float = 0
    faults: tuple[Fault, ...] = ()

    def is_due(self, now: float) -> bool:
        if self.touched:
            return now - self.checked > (20 if self.faults else 1)
        return now - self.checked > (300 if self.faults else 20)


def priority_of(finding: Finding, diagnosis: Diagnosis) -> int:
    if diagnosis.is_down or finding.code == "NodeNotReady":
        return 1
    if finding.severity == "warning":
        return 3
    is_service_down = finding.object.kind == "Service" and finding.severity == "critical"
    return 1 if is_service_down else 2


def _undiagnosed(ref: Ref, why: str) -> Finding:
    return Finding("Undiagnosed", ref, f"{ref} does not look healthy, and I could not work out why: {why}.")


class Devteam:
    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        self._settings, self._cluster, self._rules = settings, cluster, settings.alerts
        self._scope = Scope(tuple(name for watch in settings.watches(cluster.name) for name in watch.namespaces))
        self._operator = next(iter(settings.alert_channels(cluster.name, "")), "")
        apart = len(self._scope.literal) == len(self._scope.namespaces) <= _MOST_WATCHED_APART
        watched = [
            (kind, place)
            for kind in ("Pod", *ROLLOUT_KINDS, "Job", "EndpointSlice")
            for place in (set(self._scope.literal) if apart else [""])
        ]
        self.signs = Signs(self._scope, self._rules.follow_rollouts)
        self.informers = [
            Informer(cluster.reads, KINDS[kind], place, self.signs.look, self._touch)
            for kind, place in watched + [("Node", "")] * bool(self._operator)
        ]
        self._cases: dict[Ref, _Case] = {}
        self._alerted: set[str] = set()  # the faults that have an open alert
        self._suspects: dict[Ref, Sign] = {}
        self.busy = True
        self.failure = ""  # why the last round of diagnoses did not finish

    def _touch(self, ref: Ref) -> None:
        if case := self._cases.get(ref):
            case.touched = True

    def problem_in(self, scope: Scope) -> str:
        """What keeps us from seeing this scope. One team's trouble is not another's business."""
        for each in self.informers:
            if each.problem and (
                scope.allows(each.namespace) if each.namespace or not each.kind.namespaced else scope.namespaces
            ):
                return f"{each.kind.plural}: {each.problem}"
        return self.failure

    def is_over(self, fault_id: str, namespace: str) -> bool:
        """Only if we can see, and it is no longer suspected or has been found sound."""
        return not self.problem_in(Scope((namespace,)) if namespace else Scope(cluster_wide=True)) and all(
            case.checked and not case.faults for ref, case in self._cases.items() if str(ref) == fault_id
        )

    def _rising_restarts(self, ref: Ref, diagnosis: Diagnosis) -> Finding | None:
        restarts = [end for end in self.signs.restarts.get(ref, ()) if end > time.time() - RESTARTS_COUNT_FOR]
        is_followed = self.signs.rollouts.get(ref, 0) > time.time()
        note = next((note for note in diagnosis.notes if note.code == "RestartedRecently"), None)
        if not note or len(restarts) < (_RISING - 1 if is_followed else _RISING):
            return None
        when = "since its rollout" if is_followed else "in the last hour"
        return replace(
            note, code="RestartsRising", severity="warning", cause=f"{len(restarts)} restarts {when}. {note.cause}"
        )

    def _service_finding(self, ref: Ref, diagnosis: Diagnosis) -> Finding | None:
        """Failing pods have an alert of their own, and an autoscaler may empty a Service by design."""
        for finding in diagnosis.findings:
            if finding.severity == "critical" and finding.object == ref:
                return finding
            is_switched_off = finding.code == "ScaledToZero" and finding.severity == "critical"
            if is_switched_off and str(finding.object) not in self._alerted:
                return finding
        return None

    def _finding(self, sign: Sign, diagnosis: Diagnosis) -> Finding | None:
        ref = sign.about
        if ref.kind == "Service":
            return self._service_finding(ref, diagnosis)
        for finding in diagnosis.findings:
            if finding.code == "ScaledToZero" and finding.object == ref and str(ref) in self._alerted:
                cause = f"{finding.cause} That hides its fault, and it serves nothing, so this stays open."
                return replace(finding, cause=cause, severity="critical", remedy=None, lasting=True)
            # Routes, autoscalers and log lines are for whoever asks; they wake nobody.
            if finding.severity != "idle" and finding.object.kind not in ("HorizontalPodAutoscaler", "Ingress"):
                return finding
        return self._rising_restarts(ref, diagnosis)

    async def _diagnose(self, sign: Sign, channel: str) -> Diagnosis:
        reader = Reader(self._cluster.reads, self._settings.channels[channel].scope)  # of those who will read it
        try:
            diagnosis = await diagnose_objects(reader, [sign.about])
            if not diagnosis.about and sign.seen_on != sign.about:  # its owner is of a kind that we do not know
                return await diagnose_objects(reader, [sign.seen_on])
            return diagnosis
        except Refusal:
            raise
        except Exception as error:  # one odd object must not silence the whole cluster
            log.exception("a diagnosis failed")
            return Diagnosis("", unchecked={str(sign.about): f"my diagnosis failed ({type(error).__name__})"})

    async def _faults_in(self, channel: str, sign: Sign, case: _Case) -> list[Fault]:
        diagnosis = await self._diagnose(sign, channel)
        finding = self._finding(sign, diagnosis)
        if not finding and diagnosis.unchecked:
            if earlier := [fault for fault in case.faults if fault.channel == channel]:
                return earlier
            is_starting = any(note.severity == "starting" for note in diagnosis.notes)
            if sign.until == math.inf and not (sign.only_if_known or is_starting):
                finding = _undiagnosed(sign.about, listed(diagnosis.unchecked.values(), 2))
        return (
            [Fault(SOURCE, str(sign.about), channel, finding, priority_of(finding, diagnosis), diagnosis)]
            if finding
            else []
        )

    def _for_the_operator(self, faults: list[Fault]) -> list[Fault]:
        if not (faults and self._operator and faults[0].finding.infrastructure and faults[0].diagnosis):
            return []
        scope = self._settings.channels[self._operator].scope
        is_told = any(fault.channel == self._operator for fault in faults)
        if is_told or not all(map(scope.allows, faults[0].diagnosis.namespaces_read)):
            return []
        return [replace(faults[0], channel=self._operator)]

    async def _examine(self, sign: Sign, case: _Case) -> None:
        case.touched, faults = False, []
        try:
            for channel in self._settings.alert_channels(self._cluster.name, sign.about.namespace):
                faults += await self._faults_in(channel, sign, case)
        except Refusal:
            case.touched = True
            return
        case.checked, case.faults = time.time(), (*faults, *self._for_the_operator(faults))
        if faults:
            is_the_same_spell = case.checked - case.last_fault < max(self._rules.must_last, 30) + 300
            case.since = case.since if case.since and is_the_same_spell else case.checked
            case.last_fault = case.checked

    def _counts(self, sign: Sign, now: float) -> bool:
        is_known = sign.about in self.signs.served or str(sign.about) in self._alerted
        return sign.until > now and (is_known or not sign.only_if_known)

    async def examine(self, alerted: set[str]) -> None:
        """Diagnoses the suspects that are due. `alerted` is the faults that have an open alert."""
        now, self._alerted = time.time(), alerted
        signs = [sign for informer in self.informers for sign in informer.troubled.values() if self._counts(sign, now)]
        self._suspects = {sign.about: sign for sign in sorted(signs, key=lambda sign: sign.until)}
        self._cases = {ref: self._cases.get(ref) or _Case() for ref in self._suspects}
        self.signs.forget_old(set(self._suspects), now)
        due = [ref for ref, case in self._cases.items() if case.is_due(now)]
        self.busy = any(not self._cases[ref].checked for ref in due)
        room = asyncio.Semaphore(_AT_ONCE)

        async def one(ref: Ref) -> None:
            async with room:
                await self._examine(self._suspects[ref], self._cases[ref])

        await asyncio.gather(*map(one, due))

    def faults(self) -> list[Fault]:
        now = time.time()
        return [
            fault
            for case in self._cases.values()
            for fault in case.faults
            if fault.finding.will_not_pass or now - case.since >= self._rules.must_last
        ]
