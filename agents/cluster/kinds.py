"""The kinds we know without asking the API server, and the only place where API paths are built."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote

from agents.errors import Refusal

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9:._-]{0,252}")


@dataclass(frozen=True)
class Kind:
    name: str
    api: str
    plural: str
    namespaced: bool = True
    short: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return self.api.rpartition("/")[0]

    @property
    def custom(self) -> bool:
        built_in = self.group.endswith(".k8s.io") and self.group.count(".") <= 3 and self.group not in _ADD_ONS
        return "." in self.group and not built_in

    @property
    def root(self) -> str:
        return f"/apis/{self.api}" if self.group else f"/api/{self.api}"

    def answers_to(self, word: str) -> bool:
        name, _, group = word.lower().partition(".")
        return name in (self.name.lower(), self.plural, *self.short) and group in ("", self.group)

    def path(self, namespace: str = "", name: str = "") -> str:
        place = f"/namespaces/{checked(namespace)}" if namespace and self.namespaced else ""
        return f"{self.root}{place}/{quote(self.plural, safe='')}" + (f"/{checked(name)}" if name else "")


def checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise Refusal(f"{name[:60]!r} is not a Kubernetes name. Names hold letters, digits, dashes and dots.")
    return name


_ADD_ONS = ("gateway.networking.k8s.io", "snapshot.storage.k8s.io", "autoscaling.k8s.io")
KINDS = {
    kind.name: kind
    for kind in (
        Kind("Pod", "v1", "pods", short=("po",)),
        Kind("Service", "v1", "services", short=("svc",)),
        Kind("ConfigMap", "v1", "configmaps", short=("cm",)),
        Kind("Event", "v1", "events", short=("ev",)),
        Kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims", short=("pvc",)),
        Kind("ResourceQuota", "v1", "resourcequotas", short=("quota",)),
        Kind("LimitRange", "v1", "limitranges", short=("limits",)),
        Kind("Namespace", "v1", "namespaces", False, ("ns",)),
        Kind("Node", "v1", "nodes", False, ("no",)),
        Kind("PersistentVolume", "v1", "persistentvolumes", False, ("pv",)),
        Kind("Deployment", "apps/v1", "deployments", short=("deploy",)),
        Kind("StatefulSet", "apps/v1", "statefulsets", short=("sts",)),
        Kind("DaemonSet", "apps/v1", "daemonsets", short=("ds",)),
        Kind("ReplicaSet", "apps/v1", "replicasets", short=("rs",)),
        Kind("ControllerRevision", "apps/v1", "controllerrevisions"),
        Kind("Job", "batch/v1", "jobs"),
        Kind("CronJob", "batch/v1", "cronjobs", short=("cj",)),
        Kind("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", short=("hpa",)),
        Kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", short=("pdb",)),
        Kind("EndpointSlice", "discovery.k8s.io/v1", "endpointslices"),
        Kind("Ingress", "networking.k8s.io/v1", "ingresses", short=("ing",)),
        Kind("IngressClass", "networking.k8s.io/v1", "ingressclasses", False),
        Kind("NetworkPolicy", "networking.k8s.io/v1", "networkpolicies", short=("netpol",)),
        Kind("StorageClass", "storage.k8s.io/v1", "storageclasses", False, ("sc",)),
        Kind("Role", "rbac.authorization.k8s.io/v1", "roles"),
        Kind("RoleBinding", "rbac.authorization.k8s.io/v1", "rolebindings"),
        Kind("ClusterRole", "rbac.authorization.k8s.io/v1", "clusterroles", False),
        Kind("ClusterRoleBinding", "rbac.authorization.k8s.io/v1", "clusterrolebindings", False),
        Kind("HTTPRoute", "gateway.networking.k8s.io/v1", "httproutes"),
        Kind("Gateway", "gateway.networking.k8s.io/v1", "gateways", short=("gtw",)),
    )
}
ROLLOUT_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
WORKLOAD_KINDS = (*ROLLOUT_KINDS, "CronJob", "Job")


def kind_called(word: str, kinds: Iterable[Kind] = KINDS.values()) -> Kind | None:
    return next((kind for kind in kinds if kind.answers_to(word)), None)
