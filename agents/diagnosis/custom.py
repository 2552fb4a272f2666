"""Follows a custom resource to its cause: what it refers to, what it owns, or the operator that should act. Pure."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from agents.cluster.kinds import KINDS
from agents.cluster.objects import Obj, dig, labels_of, name_of, namespace_of, ref_of
from agents.diagnosis.checks import conditions
from agents.diagnosis.checks.services import workloads_in
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, near_miss, shorten

Fault = Callable[[Obj], Finding | None]


def _references(value: Any, key: str = "") -> Iterator[tuple[str, str, str]]:
    """Kind, namespace and name, by the convention that `fooRef` names a Foo unless it gives a kind."""
    if isinstance(value, dict):
        if key.endswith(("Ref", "Refs")) and isinstance(value.get("name"), str):
            yield str(value.get("kind") or key.rpartition("Ref")[0]), str(value.get("namespace", "")), value["name"]
        for name, each in value.items():
            yield from _references(each, name)
    for each in value if isinstance(value, list) else ():
        yield from _references(each, key)


def _referred(evidence: Evidence, obj: Obj, fault: Fault) -> Finding | None:
    # Its own API group first, since two add-ons may use one kind's name.
    kinds = sorted([*evidence.custom_kinds(), *KINDS.values()], key=lambda kind: kind.api != obj["apiVersion"])
    for word, place, name in list(_references(obj.get("spec")))[:6]:
        if not (kind := next((kind for kind in kinds if kind.name.lower() == word.lower()), None)):
            continue
        namespace = (place or namespace_of(obj)) * kind.namespaced
        if kind.namespaced and not evidence.scope.allows(namespace):
            continue
        if evidence.absent(kind, namespace, name):
            cause = (
                f"{kind.name} {name}, which it refers to, does not "
                f"exist.{near_miss(name, evidence.names(kind, namespace))}"
            )
            return Finding("ReferenceMissing", ref_of(obj), cause)
        if (other := evidence.get(kind, namespace, name)) and (found := fault(other)):
            return found
    return None


def check(evidence: Evidence, obj: Obj, fault: Fault) -> Finding | None:
    own = conditions.custom(evidence, obj)
    if not own or own.code == "Suspended":
        return own
    workloads = workloads_in(evidence, namespace_of(obj)) if namespace_of(obj) else []
    if own.code == "ConditionFailing":
        owned = [
            each
            for each in workloads
            if obj["metadata"]["uid"] in [owner["uid"] for owner in dig(each, "metadata.ownerReferences", [])]
        ]
        deeper = next(filter(None, map(fault, owned)), None) or _referred(evidence, obj, fault)
    else:
        manager = labels_of(obj).get("app.kubernetes.io/managed-by", "")
        operators = evidence.named("Deployment", "", manager) if re.fullmatch(r"[a-z0-9-]+", manager) else []
        operators = operators or [each for each in workloads if re.search("operator|controller", name_of(each))]
        deeper = next(filter(None, map(fault, operators[:3])), None)
    return deeper.explains(shorten(own.cause, 170).rstrip("."), *own.evidence) if deeper else own
