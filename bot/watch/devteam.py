"""The devteam role: watches pods, workloads and nodes, and diagnoses only what looks troubled."""

import asyncio
import json
import math
import time
from dataclasses import dataclass, replace

from agents.cluster.kinds import KINDS, ROLLOUT_KINDS
from agents.cluster.objects import (
    Obj,
    Ref,
    condition,
    controller_of,
    created,
    dig,
    labels_of,
    moment,
    namespace_of,
    ref_of,
    statuses_of,
)
from agents.cluster.reader import Reader
from agents.cluster.readiness import is_finished, is_ready, readiness
from agents.cluster.scope import Scope
from agents.diagnosis.checks.conditions import failing
from agents.diagnosis.findings import Finding
from agents.diagnosis.verdict import Diagnosis, diagnose_objects
from agents.errors import Refusal
from bot.clusters import Cluster
from bot.settings import Settings
from bot.watch.faults import Fault
from bot.watch.informer import Informer, Sign

SOURCE = "devteam"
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
        "JobFailed",
        "DeadlineExceeded",
    }
)
_RESTARTS_COUNT_FOR = 3600
_RISING = 3
_MOST_WATCHED_APART = 20
_AT_ONCE = 4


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


def _owner(obj: Obj) -> Ref:
    controller, namespace = controller_of(obj) or {}, namespace_of(obj)
    if controller.get("kind") == "ReplicaSet" and (stamp := labels_of(obj).get("pod-template-hash")):
        return Ref("Deployment", namespace, controller["name"].removesuffix(f"-{stamp}"))
    known = controller.get("kind") in ("StatefulSet", "DaemonSet", "Job", "CronJob")
    return Ref(controller["kind"], namespace, controller["name"]) if known else ref_of(obj)


class Devteam:
    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        self._settings, self._cluster, self._rules = settings, cluster, settings.alerts
        self._scope = Scope(tuple(name for watch in settings.watches(cluster.name) for name in watch.namespaces))
        self._operator = next(iter(settings.alert_channels(cluster.name, "")), "")
        apart = len(self._scope.literal) == len(self._scope.namespaces) <= _MOST_WATCHED_APART
        watched = [
            (kind, place)
            for kind in ("Pod", *ROLLOUT_KINDS, "Job")
            for place in (set(self._scope.literal) if apart else [""])
        ]
        self.informers = [
            Informer(cluster.reads, KINDS[kind], place, self._look, self._touch)
            for kind, place in watched + [("Node", "")] * bool(self._operator)
        ]
        self._cases: dict[Ref, _Case] = {}
        self._templates: dict[Ref, int] = {}
        self.rollouts: dict[Ref, float] = {}  # until when each is followed
        self._restarts: dict[Ref, set[float]] = {}
        self._suspects: dict[Ref, Sign] = {}
        self.busy = True

    def _touch(self, ref: Ref) -> None:
        if case := self._cases.get(ref):
            case.touched = True

    def _look(self, obj: Obj, deleted: bool) -> Sign | None:
        ref = ref_of(obj)
        if ref.kind == "Node":
            return Sign(ref, ref, math.inf if failing(obj) else 0)
        if not self._scope.allows(ref.namespace):
            return None
        if ref.kind == "Job":
            return Sign(_owner(obj), ref, math.inf if condition(obj, "Failed", "True") else 0)
        if ref.kind != "Pod":
            template = hash(json.dumps(obj["spec"]["template"]))
            if self._templates.get(ref, template) != template or (
                ref not in self._templates and time.time() - created(obj).timestamp() < 60
            ):
                self.rollouts[ref] = time.time() + self._rules.follow_rollouts
            self._templates[ref] = template
            if deleted:
                del self._templates[ref]
            return Sign(ref, ref, 0 if readiness(obj).state == "current" else math.inf)
        owner = _owner(obj)
        if is_finished(obj):  # its controller tells whether that matters
            return Sign(owner, ref, math.inf if owner == ref and dig(obj, "status.phase") == "Failed" else 0)
        ends = [
            moment(end).timestamp()
            for each in statuses_of(obj)
            if (end := dig(each, "lastState.terminated.finishedAt"))
        ]
        if recent := {end for end in ends if end > time.time() - _RESTARTS_COUNT_FOR}:
            self._restarts.setdefault(owner, set()).update(recent)
        return Sign(
            owner, ref, max(recent, default=-_RESTARTS_COUNT_FOR) + _RESTARTS_COUNT_FOR if is_ready(obj) else math.inf
        )

    def problem_in(self, scope: Scope) -> str:
        """What keeps us from seeing this scope. One team's trouble is not another's business."""
        for each in self.informers:
            if each.problem and (
                scope.allows(each.namespace) if each.namespace or not each.kind.namespaced else scope.namespaces
            ):
                return f"{each.kind.plural}: {each.problem}"
        return ""

    def is_over(self, fault_id: str, namespace: str) -> bool:
        """Only if we can see, and it is no longer suspected or has been found sound."""
        return not self.problem_in(Scope((namespace,)) if namespace else Scope(cluster_wide=True)) and all(
            case.checked and not case.faults for ref, case in self._cases.items() if str(ref) == fault_id
        )

    def _finding(self, ref: Ref, diagnosis: Diagnosis) -> Finding | None:
        # Routes, autoscalers and log lines are for whoever asks; they wake nobody.
        found = [
            each
            for each in diagnosis.findings
            if each.severity != "idle" and each.object.kind not in ("HorizontalPodAutoscaler", "Ingress")
        ]
        restarts = [end for end in self._restarts.get(ref, ()) if end > time.time() - _RESTARTS_COUNT_FOR]
        followed = self.rollouts.get(ref, 0) > time.time()
        if not found and len(restarts) >= _RISING - followed:
            notes = [each for each in diagnosis.notes if each.code == "RestartedRecently"]
            when = "since its rollout" if followed else "in the last hour"
            return next(
                (
                    replace(
                        each,
                        code="RestartsRising",
                        severity="warning",
                        cause=f"{len(restarts)} restarts {when}. {each.cause}",
                    )
                    for each in notes
                ),
                None,
            )
        return next(iter(found), None)

    async def _examine(self, ref: Ref, sign: Sign, case: _Case) -> None:
        case.touched, faults = False, []
        for channel in self._settings.alert_channels(self._cluster.name, ref.namespace):
            # With the scope of the channel that will read it.
            reader = Reader(self._cluster.reads, self._settings.channels[channel].scope)
            try:
                diagnosis = await diagnose_objects(reader, [ref])
                if not diagnosis.about and sign.seen_on != ref:  # its owner is of a kind that we do not know
                    diagnosis = await diagnose_objects(reader, [sign.seen_on])
            except Refusal:
                case.touched = True
                return
            if finding := self._finding(ref, diagnosis):
                down = finding.code == "NodeNotReady" or any(": 0 of " in line for line in finding.evidence)
                faults.append(
                    Fault(
                        SOURCE, str(ref), channel, finding, 3 if finding.severity == "warning" else 2 - down, diagnosis
                    )
                )
            elif diagnosis.unchecked:
                faults += [each for each in case.faults if each.channel == channel]
        seen_by_operator = self._operator and self._settings.channels[self._operator].scope.allows(ref.namespace)
        if (
            faults
            and faults[0].finding.infrastructure
            and seen_by_operator
            and all(each.channel != self._operator for each in faults)
        ):
            faults.append(replace(faults[0], channel=self._operator))
        case.checked, case.faults = time.time(), tuple(faults)
        if faults:
            case.since = (
                case.since
                if case.checked - case.last_fault < max(self._rules.must_last, 30) + 300 and case.since
                else case.checked
            )
            case.last_fault = case.checked

    async def examine(self) -> None:
        """Diagnoses the suspects that are due."""
        now = time.time()
        self._suspects = {
            sign.about: sign for each in self.informers for sign in each.troubled.values() if sign.until > now
        }
        self._cases = {ref: self._cases.get(ref) or _Case() for ref in self._suspects}
        self.rollouts = {ref: until for ref, until in self.rollouts.items() if until > now}
        self._restarts = {
            ref: {end for end in ends if end > now - _RESTARTS_COUNT_FOR}
            for ref, ends in self._restarts.items()
            if ref in self._suspects
        }
        due = [ref for ref, case in self._cases.items() if case.is_due(now)]
        self.busy = any(not self._cases[ref].checked for ref in due)
        room = asyncio.Semaphore(_AT_ONCE)

        async def one(ref: Ref) -> None:
            async with room:
                await self._examine(ref, self._suspects[ref], self._cases[ref])

        await asyncio.gather(*map(one, due))

    def faults(self) -> list[Fault]:
        now = time.time()
        return [
            fault
            for case in self._cases.values()
            for fault in case.faults
            if fault.finding.code in _LASTING
            or fault.finding.cause.startswith(("Job ", "CronJob "))
            or now - case.since >= self._rules.must_last
        ]
