"""A pod under examination, with the things that every pod check needs."""

from dataclasses import dataclass
from typing import Any

from agents.cluster.logs import Digest
from agents.cluster.objects import (
    Obj,
    Ref,
    annotations_of,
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
from agents.diagnosis.findings import Finding, listed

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

    def settings(self, container: Obj) -> dict[str, tuple[str, str]]:
        """The container's environment: each variable's value, and where it comes from."""
        configs = {name_of(config): config.get("data", {}) for config in self.config_maps()}
        found: dict[str, tuple[str, str]] = {}
        for source in container.get("envFrom", []):
            name = dig(source, "configMapRef.name")
            found |= {
                source.get("prefix", "") + key: (value, f"ConfigMap {name}")
                for key, value in configs.get(name, {}).items()
            }
        for variable in container.get("env", []):
            if key := dig(variable, "valueFrom.configMapKeyRef"):
                value, origin = (
                    configs.get(key["name"], {}).get(key["key"], ""),
                    f"key {key['key']} of ConfigMap {key['name']}",
                )
            elif "valueFrom" in variable:
                value, origin = (
                    "[redacted]",
                    f"Secret {name}" if (name := dig(variable, "valueFrom.secretKeyRef.name")) else "the pod's fields",
                )
            else:
                value, origin = variable.get("value", ""), "its env"
            overrides = f", which overrides {found[variable['name']][1]}" if variable["name"] in found else ""
            found[variable["name"]] = (value, origin + overrides)
        return found

    def defaulted(self, what: str) -> str:
        """Says so if a LimitRange, not the workload, set the pod's requests or limits."""
        if what not in annotations_of(self.pod).get("kubernetes.io/limit-ranger", ""):
            return ""
        return f", a default from LimitRange {listed(self.evidence.names('LimitRange', self.namespace))}"

    def log(self, container: Obj, *, previous: bool = False, since: int = 0) -> tuple[Logs, Digest | None]:
        self.config_maps()  # their secrets must be known before the log is redacted
        query = Logs(self.namespace, name_of(self.pod), container["name"], previous, _FIRST_LOOK, since)
        digest = self.evidence.log(query)
        if digest and not since and digest["lines"] >= _FIRST_LOOK / 2 and not digest["errors"]:
            query = Logs(self.namespace, name_of(self.pod), container["name"], previous, _DEEP_LOOK)
            digest = self.evidence.log(query) or digest
        return query, digest

    def finding(self, code: str, cause: str, *evidence: str, **details: Any) -> Finding:
        details.setdefault("command", f"kubectl describe {ref_of(self.pod).for_kubectl}")
        return Finding(code, self.owner, cause, tuple(filter(None, evidence)), **details)
