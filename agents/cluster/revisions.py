"""A workload's rollout history, from ReplicaSets or ControllerRevisions. Pure."""

from dataclasses import dataclass
from datetime import datetime

from agents.cluster.differences import Difference, differences
from agents.cluster.kinds import KINDS
from agents.cluster.objects import Obj, annotations_of, created, dig, labels_of, name_of, namespace_of, owned_by
from agents.cluster.queries import Select
from agents.cluster.readiness import is_ready
from agents.cluster.selectors import selector_text

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_HASH = "pod-template-hash"


@dataclass(frozen=True)
class Revision:
    number: int
    name: str
    template: Obj
    created: datetime
    ready: int  # pods that are ready now; ControllerRevisions do not say
    source: Obj

    def made(self, pod: Obj) -> bool:
        stamp = labels_of(pod).get("controller-revision-hash")
        return owned_by(pod, self.source) or bool(stamp and self.name.endswith(stamp))


def history_query(workload: Obj) -> Select:
    kind = KINDS["ReplicaSet" if workload["kind"] == "Deployment" else "ControllerRevision"]
    return Select(kind, namespace_of(workload), selector_text(workload["spec"]["selector"]))


def history(workload: Obj, candidates: list[Obj]) -> list[Revision]:
    """Newest first."""
    revisions = []
    for source in (each for each in candidates if owned_by(each, workload)):
        stored = dig(source, "spec.template") or dig(source, "data.spec.template", {})
        labels = {key: value for key, value in labels_of(stored).items() if key != _HASH}
        template = {"metadata": stored.get("metadata", {}) | {"labels": labels}, "spec": stored.get("spec", {})}
        number = source.get("revision") or annotations_of(source).get("deployment.kubernetes.io/revision", "")
        if str(number).isdecimal():
            ready = dig(source, "status.readyReplicas", 0)
            revisions.append(Revision(int(number), name_of(source), template, created(source), ready, source))
    return sorted(revisions, key=lambda revision: revision.number, reverse=True)


def changes_between(old: Revision, new: Revision) -> list[Difference]:
    return [each for each in differences(old.template, new.template) if each.path[-1] != RESTARTED_AT]


def is_serving(revision: Revision, pods: list[Obj]) -> bool:
    return revision.ready > 0 or any(revision.made(pod) and is_ready(pod) for pod in pods)
