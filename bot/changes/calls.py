"""The HTTP calls that make up a request. Preview and execution share these, so they cannot drift apart. Pure."""

from dataclasses import dataclass
from typing import Any

from agents.cluster.kinds import KINDS
from agents.cluster.objects import Obj, name_of, namespace_of
from bot.changes.patches import patch_and_inverse
from bot.changes.plan import ANNOTATION, Eviction
from bot.clusters import Cluster


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: Any

    def headers(self, cluster: Cluster, approvers: str = "") -> dict[str, str]:
        """The approver reaches the cluster's audit log in the user agent, and as an extra when we impersonate."""
        headers = {"Content-Type": "application/json-patch+json" if self.method == "PATCH" else "application/json"}
        headers |= {"User-Agent": f"firstfive (approved by {approvers})"} if approvers else {}
        if cluster.options.write_as:
            headers["Impersonate-User"] = cluster.options.write_as
            headers |= {"Impersonate-Extra-Approver": approvers} if approvers and cluster.options.approver_extra else {}
        return headers


def path_of(obj: Obj) -> str:
    return KINDS[obj["kind"]].path(namespace_of(obj), name_of(obj))


def patching(live: Obj, patch: list[Obj], annotation: str) -> Call:
    """Refused with 409 unless the object is still exactly the one that was just checked."""
    stamp, _ = patch_and_inverse(live, [(("metadata", "annotations", ANNOTATION), annotation)])
    version = {"op": "replace", "path": "/metadata/resourceVersion", "value": live["metadata"]["resourceVersion"]}
    return Call("PATCH", path_of(live), [version, *patch, *stamp])


def creating(job: Obj, annotation: str) -> Call:
    metadata = job["metadata"] | {"annotations": job["metadata"]["annotations"] | {ANNOTATION: annotation}}
    return Call("POST", KINDS["Job"].path(namespace_of(job)), job | {"metadata": metadata})


def evicting(eviction: Eviction) -> Call:
    pod = eviction.pod
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": {"preconditions": {"uid": eviction.uid}},
    }
    return Call("POST", f"{KINDS['Pod'].path(pod.namespace, pod.name)}/eviction", body)
