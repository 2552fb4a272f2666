"""Whether a revision ever worked. Kubernetes keeps no such record, so pods, events and dates have to tell. Pure."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from agents.cluster.kinds import KINDS
from agents.cluster.objects import Obj, condition, created, dig, moment, name_of, namespace_of
from agents.cluster.queries import Select
from agents.cluster.readiness import is_ready
from agents.cluster.revisions import Revision, changes_between, is_serving
from agents.diagnosis.evidence import Evidence, first_seen, last_seen

_GOOD_START = 30  # seconds that a container must run before its failure is no longer a failure to start
_GOOD_RUN = 1800  # after this long, even a crash that repeats at that pace is not put down to the release
_EVENT_LIFE = 3600
_PROVEN_TENURE = 86400  # nobody leaves a dead workload standing this long
_EVENT_LAG = 600  # the kubelet repeats an event at least this often while its cause lasts
_MOST_EVENTS = 1000
_FAILURES = ("BackOff", "Failed", "InspectFailed", "ErrImageNeverPull", "FailedPostStartHook")
_CANNOT_START = ("FailedScheduling", "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
_FAILED_PROBES = 3
_SLOWEST_PROBE = 60  # seconds; failures that are further apart are blips


class Record(Enum):
    WORKED = auto()
    NEVER_WORKED = auto()
    BROKE_LATER = auto()  # so something other than its template broke it
    BROKE_SOON = auto()  # a slow start that fails looks like this, and so does an early outage elsewhere
    UNKNOWN = auto()


def _seconds(start: datetime, end: datetime) -> float:
    return (end - start).total_seconds()


@dataclass(frozen=True)
class Releases:
    """A workload's revisions, newest first, and its pods."""

    evidence: Evidence
    workload: Obj
    revisions: list[Revision]
    pods: list[Obj]

    @property
    def current(self) -> Revision:
        return self.revisions[0]

    def different(self) -> list[Revision]:
        """The earlier revisions that a rollback would change something by. A restart makes one that would not."""
        return [revision for revision in self.revisions[1:] if changes_between(revision, self.current)]

    def _replaced_at(self, revision: Revision) -> datetime | None:
        """Unknown after a rollback, since the revision that is gone back to keeps its first date."""
        successor = self.revisions[self.revisions.index(revision) - 1]
        return successor.created if successor.created >= revision.created else None

    def _is_about(self, event: Obj, revision: Revision) -> bool:
        pod = dig(event, "involvedObject.name", "")
        if self.workload["kind"] == "Deployment":
            return bool(pod[:-5] == f"{revision.name}-"[:58])  # a generated name is cut to 63 characters
        replaced = self._replaced_at(revision)
        is_ours = re.fullmatch(rf"{re.escape(name_of(self.workload))}-(?:\d+|[a-z0-9]{{5}})", pod)
        return bool(is_ours and replaced and revision.created <= first_seen(event) < replaced)

    def _pod_events(self, revision: Revision, field: str) -> list[Obj] | None:
        fields = f"involvedObject.kind=Pod,{field}"
        events = self.evidence.found(Select(KINDS["Event"], namespace_of(self.workload), "", fields, _MOST_EVENTS))
        if not events.known or len(events) >= _MOST_EVENTS:
            return None
        return [event for event in events if self._is_about(event, revision)]

    def record_of(self, revision: Revision) -> Record:
        if is_serving(revision, self.pods):
            return Record.WORKED
        replaced = self._replaced_at(revision)
        tenure = _seconds(revision.created, replaced) if replaced else 0
        warnings, starts = self._pod_events(revision, "type=Warning"), self._pod_events(revision, "reason=Started")
        if warnings is None or starts is None:
            return Record.WORKED if tenure > _PROVEN_TENURE else Record.UNKNOWN
        if failures := _lasting_failures(warnings, starts, replaced):
            onset = min(map(first_seen, failures))
            ran_for = _seconds(min(map(first_seen, starts)), onset) if starts else 0
            stood_for = _seconds(revision.created, onset) if tenure > _EVENT_LIFE else 0
            if max(ran_for, stood_for) > _EVENT_LAG:
                return Record.BROKE_LATER
            return Record.BROKE_SOON if ran_for > _GOOD_START else Record.NEVER_WORKED
        # Had it been failing when it was replaced, the events would still say so.
        is_on_record = replaced and _seconds(replaced, self.evidence.now) < _EVENT_LIFE - _EVENT_LAG
        if starts or tenure > _PROVEN_TENURE or (is_on_record and tenure > _EVENT_LIFE):
            return Record.WORKED
        return Record.UNKNOWN

    def last_working(self) -> Revision | None:
        """The newest revision that worked, at least at first, and differs from the current one."""
        different = self.different()
        serving = [revision for revision in different if is_serving(revision, self.pods)]
        worked = (revision for revision in different if self.record_of(revision) in (Record.WORKED, Record.BROKE_LATER))
        return next(iter(serving or worked), None)

    def trouble_is_older(self, good: Revision) -> bool:
        """Whether `good` was failing already, or one since may have run well, which clears what was changed before."""
        if self.record_of(good) is Record.BROKE_LATER:
            return True
        between = self.revisions[1 : self.revisions.index(good)]
        return any(self.record_of(revision) not in (Record.NEVER_WORKED, Record.UNKNOWN) for revision in between)

    def ran_well(self, pod: Obj) -> bool:
        """Whether the current revision worked before this pod of it began to fail."""
        own = [other for other in self.pods if self.current.made(other)]
        finished = condition(self.workload, "Progressing", "True") or {}
        if finished.get("reason") == "NewReplicaSetAvailable":
            rolled_out = moment(finished.get("lastUpdateTime"))
        else:
            rolled_out = max(revision.created for revision in self.revisions)
        all_came_later = _seconds(rolled_out, min(map(created, own), default=rolled_out)) > _EVENT_LAG
        return all_came_later or any(map(self._is_steady, own)) or self._had_a_good_run(pod)

    def _is_steady(self, pod: Obj) -> bool:
        since = dig(condition(pod, "Ready", "True"), "lastTransitionTime")
        return is_ready(pod) and self.evidence.seconds_since(since) > _GOOD_RUN

    def _had_a_good_run(self, pod: Obj) -> bool:
        for status in dig(pod, "status.containerStatuses", []):
            if ended := dig(status, "state.terminated") or dig(status, "lastState.terminated"):
                return self._first_run_was_good(pod, status, ended)
        starts = [dig(status, "state.running.startedAt") for status in dig(pod, "status.containerStatuses", [])]
        unready_since = dig(condition(pod, "Ready", "False"), "lastTransitionTime")
        if not (starts and all(starts) and unready_since):
            return False
        return _seconds(moment(max(starts)), moment(unready_since)) > _GOOD_START

    def _first_run_was_good(self, pod: Obj, status: Obj, ended: Obj) -> bool:
        def first(reason: str) -> datetime | None:
            events = self.evidence.events(pod, reason)
            own = [event for event in events if dig(event, "involvedObject.fieldPath", "").endswith(container)]
            return min(map(first_seen, own), default=None)

        container = f"{{{status['name']}}}"
        if not (started := first("Started")):
            return False
        first_run = _seconds(started, first("BackOff") or moment(ended.get("finishedAt")))
        if status["restartCount"] <= 1:
            return first_run > _GOOD_START
        # A release that dies after a minute does so every time. One that lost something it needs now dies at once.
        last_run = _seconds(moment(ended.get("startedAt") or ended.get("finishedAt")), moment(ended.get("finishedAt")))
        return first_run > min(_GOOD_START + 3 * last_run, _GOOD_RUN)


def _lasting_failures(warnings: list[Obj], starts: list[Obj], replaced: datetime | None) -> list[Obj]:
    """The warnings which show that a revision's pods were failing when it was replaced."""
    started = {dig(event, "involvedObject.name") for event in starts}
    failures = []
    for event in warnings:
        if replaced and _seconds(last_seen(event), replaced) > _EVENT_LAG:
            continue
        if event.get("reason") == "Unhealthy":
            # A few probes fail whenever a pod starts or stops.
            until = min(last_seen(event), replaced or last_seen(event))
            lasted, times = _seconds(first_seen(event), until), event.get("count") or dig(event, "series.count", 1)
            if lasted > _GOOD_START / 2 and times >= max(_FAILED_PROBES, lasted / _SLOWEST_PROBE):
                failures.append(event)
        elif event.get("reason") in _FAILURES or (
            event.get("reason") in _CANNOT_START and dig(event, "involvedObject.name") not in started
        ):
            failures.append(event)
    return failures
