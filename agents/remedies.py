"""The changes that can be proposed. Data only: nothing here can touch a cluster."""

import json
import re
import shlex
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, model_validator

from agents.cluster.differences import Named, parse_path
from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import Ref

_TEMPLATED = (*ROLLOUT_KINDS, "CronJob")
APPLIES_TO: dict[str, tuple[str, ...]] = {
    "scale": ("Deployment", "StatefulSet"),
    "restart": ROLLOUT_KINDS,
    "rollback": ROLLOUT_KINDS,
    "set_image": _TEMPLATED,
    "set_resources": _TEMPLATED,
    "set_env": _TEMPLATED,
    "pause": ("Deployment",),
    "resume": ("Deployment", "CronJob", "Job"),
    "suspend": ("CronJob", "Job"),
    "trigger": ("CronJob",),
    "set_autoscaler": ("HorizontalPodAutoscaler",),
    "set_config": ("ConfigMap",),
    "patch": (*_TEMPLATED, "Service", "Ingress"),
    "evict": ("Pod",),
    "cordon": ("Node",),
    "uncordon": ("Node",),
    "drain": ("Node",),
}

Count = Annotated[int, Field(ge=0, le=10_000)]
Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$", max_length=253)]
Value = Annotated[str, Field(max_length=100_000)]


def _sensible(amounts: dict[str, str]) -> dict[str, str]:
    """Kubernetes takes memory=512 as bytes and 512m as half a byte, which nobody means."""
    for name, amount in amounts.items():
        shape, example = (r"m?", "500m or 2") if name == "cpu" else (r"[KMGT]i|[kMGT]|(?<=\d{7})", "512Mi or 2Gi")
        if not re.fullmatch(rf"\d{{1,12}}(?:\.\d{{1,3}})?(?:{shape})", amount, re.A):
            raise ValueError(f"{amount[:20]} is not an amount of {name}, such as {example}")
    return amounts


Amounts = Annotated[dict[Literal["cpu", "memory", "ephemeral-storage"], str], AfterValidator(_sensible)]


class Proposal(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    target: Ref

    @property
    def title(self) -> str:
        """What Approve will do, as a person would say it."""
        raise NotImplementedError

    @property
    def command(self) -> str:
        """The same change for someone to run themselves."""
        raise NotImplementedError

    def _kubectl(self, verb: str, *arguments: str) -> str:
        return f"kubectl {verb} {self.target.for_kubectl} {shlex.join(filter(None, arguments))}".rstrip()

    def _patch(self, body: JsonValue) -> str:
        return self._kubectl("patch", "-p", json.dumps(body))


class Scale(Proposal):
    action: Literal["scale"] = "scale"
    replicas: Count

    @property
    def title(self) -> str:
        return f"Scale {self.target.name} to {self.replicas}"

    @property
    def command(self) -> str:
        return self._kubectl("scale", f"--replicas={self.replicas}")


class Rollback(Proposal):
    action: Literal["rollback"] = "rollback"
    revision: Annotated[int, Field(ge=1)] | None = None

    @property
    def title(self) -> str:
        return f"Roll back {self.target.name}" + (f" to revision {self.revision}" if self.revision else "")

    @property
    def command(self) -> str:
        return self._kubectl("rollout undo", f"--to-revision={self.revision}" if self.revision else "")


class SetImage(Proposal):
    action: Literal["set_image"] = "set_image"
    image: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:/@-]*$", max_length=512)]
    container: Word | None = None

    @property
    def title(self) -> str:
        return f"Set the image of {self.target.name} to {self.image}"

    @property
    def command(self) -> str:
        return self._kubectl("set image", f"{self.container or '*'}={self.image}")


class SetResources(Proposal):
    action: Literal["set_resources"] = "set_resources"
    requests: Amounts = {}
    limits: Amounts = {}
    container: Word | None = None

    @property
    def title(self) -> str:
        parts = [f"{name} request to {amount}" for name, amount in self.requests.items()]
        parts += [f"{name} limit to {amount}" for name, amount in self.limits.items()]
        return f"Set {self.target.name}'s {' and '.join(parts) or 'resources'}"

    @property
    def command(self) -> str:
        flags = [
            f"--{flag}={','.join(f'{name}={amount}' for name, amount in amounts.items())}"
            for flag, amounts in (("requests", self.requests), ("limits", self.limits))
            if amounts
        ]
        return self._kubectl("set resources", f"--containers={self.container or '*'}", *flags)


class SetEnv(Proposal):
    action: Literal["set_env"] = "set_env"
    values: Annotated[dict[Word, Value | None], Field(min_length=1, max_length=50)]  # None unsets
    container: Word | None = None

    @property
    def title(self) -> str:
        verb = "Set" if any(value is not None for value in self.values.values()) else "Unset"
        return f"{verb} {', '.join(self.values)} on {self.target.name}"

    @property
    def command(self) -> str:
        settings = [f"{name}-" if value is None else f"{name}={value}" for name, value in self.values.items()]
        return self._kubectl("set env", f"--containers={self.container or '*'}", *settings)


class SetAutoscaler(Proposal):
    action: Literal["set_autoscaler"] = "set_autoscaler"
    minimum: Count | None = None
    maximum: Count | None = None

    @property
    def bounds(self) -> dict[str, int]:
        given = {"minReplicas": self.minimum, "maxReplicas": self.maximum}
        return {field: count for field, count in given.items() if count is not None}

    @property
    def title(self) -> str:
        return f"Set autoscaler {self.target.name} to " + " and ".join(f"{k} {v}" for k, v in self.bounds.items())

    @property
    def command(self) -> str:
        return self._patch({"spec": dict(self.bounds)})


class SetConfig(Proposal):
    action: Literal["set_config"] = "set_config"
    key: Word
    value: Value | None

    @property
    def title(self) -> str:
        return f"{'Remove' if self.value is None else 'Set'} {self.key} in ConfigMap {self.target.name}"

    @property
    def command(self) -> str:
        return self._patch({"data": {self.key: self.value}})


class Patch(Proposal):
    action: Literal["patch"] = "patch"
    path: Annotated[str, Field(max_length=300)]
    value: JsonValue  # None removes the field

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if len(json.dumps(self.value)) > 10_000:
            raise ValueError("a patch's value may be at most 10,000 characters")
        return self

    @property
    def title(self) -> str:
        return f"Change {self.path.removeprefix('spec.template.').removeprefix('spec.')} of {self.target.name}"

    @property
    def command(self) -> str:
        steps = parse_path(self.path)
        if any(isinstance(step, Named) for step in steps):
            return self._kubectl("edit") + f"  # set {self.path} to {json.dumps(self.value)}"
        pointer = "".join("/" + str(step).replace("/", "~1") for step in steps)
        operation = {"op": "remove" if self.value is None else "replace", "path": pointer, "value": self.value}
        return self._kubectl("patch", "--type=json", "-p", json.dumps([operation]))


Verb = Literal["restart", "pause", "resume", "suspend", "trigger", "evict", "cordon", "uncordon", "drain"]


class Act(Proposal):
    """A change that needs nothing but its target."""

    action: Verb

    @property
    def title(self) -> str:
        return f"{self.action.capitalize()} {self.target.name}"

    @property
    def command(self) -> str:
        name, namespace = self.target.name, self.target.namespace
        match self.action:
            case "suspend" | "resume" if self.target.kind in ("CronJob", "Job"):
                return self._patch({"spec": {"suspend": self.action == "suspend"}})
            case "trigger":
                return f"kubectl create job {name}-manual --from={self.target.for_kubectl}"
            case "evict":
                body = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
                path = f"/api/v1/namespaces/{namespace}/pods/{name}/eviction"
                return f"echo {shlex.quote(body)} | kubectl create --raw {path} -f -"
            case "cordon" | "uncordon" | "drain":
                return f"kubectl {self.action} {name}" + " --ignore-daemonsets" * (self.action == "drain")
        return self._kubectl(f"rollout {self.action}")


Remedy = Scale | Rollback | SetImage | SetResources | SetEnv | SetAutoscaler | SetConfig | Patch | Act
REMEDY: TypeAdapter[Remedy] = TypeAdapter(
    Annotated[Remedy, Field(discriminator="action")], config=ConfigDict(defer_build=True)
)


def described(remedy: Remedy) -> dict[str, JsonValue]:
    return remedy.model_dump(mode="json") | {"title": remedy.title, "command": remedy.command}
