"""Small pure helpers over raw Kubernetes JSON."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

Obj = dict[str, Any]


@dataclass(frozen=True, order=True)
class Ref:
    kind: str
    namespace: str  # empty for a cluster-wide object
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @property
    def for_kubectl(self) -> str:
        return f"{self.kind.lower()}/{self.name}" + (f" -n {self.namespace}" if self.namespace else "")


def dig(value: Any, path: str, default: Any = None) -> Any:
    for key in path.split("."):
        if not isinstance(value, dict) or (value := value.get(key)) is None:
            return default
    return value


def name_of(obj: Obj) -> str:
    return str(obj["metadata"]["name"])


def namespace_of(obj: Obj) -> str:
    return str(obj["metadata"].get("namespace", ""))


def ref_of(obj: Obj) -> Ref:
    return Ref(obj["kind"], namespace_of(obj), name_of(obj))


def labels_of(obj: Obj) -> dict[str, str]:
    return dict(dig(obj, "metadata.labels", {}))


def annotations_of(obj: Obj) -> dict[str, str]:
    return dict(dig(obj, "metadata.annotations", {}))


def conditions_of(obj: Obj, path: str = "status.conditions") -> list[Obj]:
    found = dig(obj, path)
    # A custom resource may keep anything under this name.
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def condition(obj: Obj, kind: str, status: str) -> Obj | None:
    return next((c for c in conditions_of(obj) if c.get("type") == kind and c.get("status") == status), None)


def controller_of(obj: Obj) -> Obj | None:
    return next((owner for owner in dig(obj, "metadata.ownerReferences", []) if owner.get("controller")), None)


def owned_by(obj: Obj, owner: Obj) -> bool:
    return bool(dig(controller_of(obj), "uid") == owner["metadata"]["uid"])


def is_deleting(obj: Obj) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def moment(stamp: str | None) -> datetime:
    return datetime.fromisoformat(stamp or "1970-01-01T00:00:00Z").astimezone(UTC)


def created(obj: Obj) -> datetime:
    return moment(dig(obj, "metadata.creationTimestamp"))


def template_path(kind: str) -> tuple[str, ...]:
    return ("spec", "jobTemplate", "spec", "template") if kind == "CronJob" else ("spec", "template")


def template_of(obj: Obj) -> Obj:
    """The pod template of a workload. A pod is its own."""
    return obj if obj["kind"] == "Pod" else dig(obj, ".".join(template_path(obj["kind"])), {})


def containers_of(template: Obj) -> list[Obj]:
    return [*dig(template, "spec.initContainers", []), *dig(template, "spec.containers", [])]


def repository_of(image: str) -> str:
    return re.sub(r"(?::[\w.-]+)?(?:@sha\d+:\w+)?$", "", image, count=1)


def statuses_of(pod: Obj) -> list[Obj]:
    return [*dig(pod, "status.initContainerStatuses", []), *dig(pod, "status.containerStatuses", [])]


def config_maps_of(template: Obj) -> dict[str, bool]:
    """The ConfigMaps that a pod uses, and for each whether it is read only at start."""
    used: dict[str, bool] = {}
    mounts = [mount for container in containers_of(template) for mount in container.get("volumeMounts", [])]
    frozen = {mount["name"] for mount in mounts if mount.get("subPath")}
    for volume in dig(template, "spec.volumes", []):
        for source in [volume, *dig(volume, "projected.sources", [])]:
            if (name := dig(source, "configMap.name")) and name != "kube-root-ca.crt":
                used[name] = volume["name"] in frozen
    for container in containers_of(template):
        names = [dig(source, "configMapRef.name") for source in container.get("envFrom", [])]
        names += [dig(variable, "valueFrom.configMapKeyRef.name") for variable in container.get("env", [])]
        used |= dict.fromkeys(filter(None, names), True)
    return used
