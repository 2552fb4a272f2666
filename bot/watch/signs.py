"""Tells from one watched object whether its workload, Service or node deserves a diagnosis."""

import json
import math
import time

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
from agents.cluster.readiness import is_finished, is_ready, readiness, wanted_pods
from agents.cluster.scope import Scope
from agents.diagnosis.checks.conditions import failing
from bot.watch.informer import Sign

RESTARTS_COUNT_FOR = 3600
_NEW_FOR = 60


def _owner(obj: Obj) -> Ref:
    controller, namespace = controller_of(obj) or {}, namespace_of(obj)
    if controller.get("kind") == "ReplicaSet" and (stamp := labels_of(obj).get("pod-template-hash")):
        return Ref("Deployment", namespace, controller["name"].removesuffix(f"-{stamp}"))
    known = controller.get("kind") in ("StatefulSet", "DaemonSet", "Job", "CronJob")
    return Ref(controller["kind"], namespace, controller["name"]) if known else ref_of(obj)


def _until(is_troubled: object) -> float:
    return math.inf if is_troubled else 0


class Signs:
    """Also remembers the little that one look cannot show: rollouts, restarts, and which Services have served."""

    def __init__(self, scope: Scope, follow_rollouts: float) -> None:
        self._scope, self._follow_rollouts = scope, follow_rollouts
        self._templates: dict[Ref, int] = {}
        self.rollouts: dict[Ref, float] = {}  # until when each is followed
        self.restarts: dict[Ref, set[float]] = {}
        self.served: dict[Ref, float] = {}  # each Service that has had a ready endpoint, and until when that counts
        self.deleted: dict[str, float] = {}  # when, for each object that went lately

    def look(self, obj: Obj, deleted: bool) -> Sign | None:
        ref = ref_of(obj)
        if ref.kind != "Node" and not self._scope.allows(ref.namespace):
            return None
        if ref.kind == "EndpointSlice":
            return self._endpoints(obj, deleted)
        if _owner(obj) == ref:
            self._note_deletion(ref, deleted)
        match ref.kind:
            case "Node":
                return Sign(ref, ref, _until(failing(obj)))
            case "Job":
                return Sign(_owner(obj), ref, _until(condition(obj, "Failed", "True")))
            case "Pod":
                return self._pod(obj)
        return self._workload(obj, deleted)

    def _note_deletion(self, ref: Ref, deleted: bool) -> None:
        if deleted:
            self.deleted[str(ref)] = time.time()
        else:
            self.deleted.pop(str(ref), None)

    def _endpoints(self, endpoint_slice: Obj, deleted: bool) -> Sign | None:
        labels, ref = labels_of(endpoint_slice), ref_of(endpoint_slice)
        # A headless Service often belongs to a Job, and loses its endpoints when that ends.
        if not (name := labels.get("kubernetes.io/service-name")) or "service.kubernetes.io/headless" in labels:
            return None
        service = Ref("Service", ref.namespace, name)
        serves = any(dig(endpoint, "conditions.ready", True) for endpoint in endpoint_slice.get("endpoints") or [])
        self._note_deletion(service, deleted and not serves)
        if serves or service in self.served:
            # A deleted slice may be the Service's last, or may be about to be replaced.
            self.served[service] = time.time() + RESTARTS_COUNT_FOR if deleted else math.inf
        return Sign(service, service, _until(not serves), only_if_known=True)

    def _workload(self, workload: Obj, deleted: bool) -> Sign:
        ref, template = ref_of(workload), hash(json.dumps(workload["spec"]["template"]))
        is_new = ref not in self._templates and time.time() - created(workload).timestamp() < _NEW_FOR
        if is_new or self._templates.get(ref, template) != template:
            self.rollouts[ref] = time.time() + self._follow_rollouts
        self._templates[ref] = template
        if deleted:
            del self._templates[ref]
        if readiness(workload).state != "current":
            return Sign(ref, ref, math.inf)
        # Scaling a failing workload to zero hides its fault, and does not end its outage.
        return Sign(ref, ref, _until(ref.kind != "DaemonSet" and not wanted_pods(workload)), only_if_known=True)

    def _pod(self, pod: Obj) -> Sign:
        ref, owner = ref_of(pod), _owner(pod)
        if is_finished(pod):  # its controller tells whether that matters
            return Sign(owner, ref, _until(owner == ref and dig(pod, "status.phase") == "Failed"))
        ends = [dig(status, "lastState.terminated.finishedAt") for status in statuses_of(pod)]
        recent = {end for end in (moment(end).timestamp() for end in ends) if end > time.time() - RESTARTS_COUNT_FOR}
        if recent:
            self.restarts.setdefault(owner, set()).update(recent)
        if not is_ready(pod):
            return Sign(owner, ref, math.inf)
        return Sign(owner, ref, max(recent) + RESTARTS_COUNT_FOR if recent else 0)

    def forget_old(self, suspects: set[Ref], now: float) -> None:
        long_ago = now - RESTARTS_COUNT_FOR
        self.rollouts = {ref: until for ref, until in self.rollouts.items() if until > now}
        self.served = {ref: until for ref, until in self.served.items() if until > now or ref in suspects}
        self.deleted = {name: when for name, when in self.deleted.items() if when > long_ago}
        self.restarts = {
            ref: {end for end in ends if end > long_ago} for ref, ends in self.restarts.items() if ref in suspects
        }
