"""A pod under examination, with the things that every pod check needs."""

from dataclasses import dataclass
from typing import Any

from agents.cluster.logs import Digest
from agents.cluster.objects import (
    Obj,
    Ref,
    config_maps_of,
    containers_of,
    dig,
    name_of,
    namespace_of,
    ref_of,
    statuses_of,
)
from agents.cluster.queries import Logs
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding

_FIRST_LOOK = 200
_DEEP_LOOK = 20_000


@dataclass(frozen=True)
class Suspect:
    evidence: Evidence
    pod: Obj
    owner: Ref  # what people call it: the workload, or the pod itself

    @property
    def name(self) -> str:
        return self.owner.name

    @property
    def namespace(self) -> str:
        return namespace_of(self.pod)

    def containers(self) -> list[tuple[Obj, Obj]]:
        """Each container's spec and status, in starting order."""
        statuses = {status["name"]: status for status in statuses_of(self.pod)}
        return [(spec, statuses.get(spec["name"], {})) for spec in containers_of(self.pod)]

    def waiting(self, *reasons: str) -> list[tuple[Obj, Obj]]:
        states = [(spec, dig(status, "state.waiting", {})) for spec, status in self.containers()]
        return [(spec, state) for spec, state in states if state.get("reason") in reasons]

    def is_init(self, container: Obj) -> bool:
        return container in dig(self.pod, "spec.initContainers", []) and container.get("restartPolicy") != "Always"

    def called(self, container: Obj) -> str:
        if self.is_init(container):
            return f"{self.name}'s init container {container['name']}"
        return self.name if len(containers_of(self.pod)) == 1 else f"{self.name}'s container {container['name']}"

    def said(self, *reasons: str, container: Obj | None = None) -> list[str]:
        """Messages of the pod's events, newest first."""
        return [
            event.get("message", "")
            for event in self.evidence.events(self.pod, *reasons)
            if not container or dig(event, "involvedObject.fieldPath", "").endswith(f"{{{container['name']}}}")
        ]

    def config_maps(self) -> list[Obj]:
        found = [self.evidence.get("ConfigMap", self.namespace, name) for name in config_maps_of(self.pod)]
        return list(filter(None, found))

    def log(self, container: Obj, *, previous: bool = False, since: int = 0) -> tuple[Logs, Digest | None]:
        self.config_maps()  # their secrets must be known before the log is redacted
        query = Logs(self.namespace, name_of(self.pod), container["name"], previous, _FIRST_LOOK, since)
        digest = self.evidence.log(query)
        if digest and not since and digest["lines"] >= _FIRST_LOOK and not digest["errors"]:
            query = Logs(self.namespace, name_of(self.pod), container["name"], previous, _DEEP_LOOK)
            digest = self.evidence.log(query) or digest
        return query, digest

    def finding(self, code: str, cause: str, *evidence: str, **details: Any) -> Finding:
        details.setdefault("command", f"kubectl describe {ref_of(self.pod).for_kubectl}")
        return Finding(code, self.owner, cause, tuple(filter(None, evidence)), **details)
