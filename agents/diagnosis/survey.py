"""Picks what deserves a closer look in a namespace or a whole cluster, from kubectl's columns alone. Pure."""

import re
from collections.abc import Callable
from itertools import accumulate

from agents.cluster.kinds import WORKLOAD_KINDS
from agents.cluster.objects import Obj, controller_of, dig, is_deleting, ref_of
from agents.cluster.readiness import readiness
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import count
from agents.diagnosis.graph import Walk

_LOOK_AT_ALL = 30  # with this few objects, examine each
_MOST_SUSPECTS = 40
_MOST_PER_NAME = 8
_MOST_CUSTOM_KINDS = 40
_GENERATED = re.compile(r"-(?:[a-z0-9]{5}|\d+)$")


def _short(fraction: str) -> bool:
    have, _, want = fraction.partition("/")
    return have != want


def _troubled_pod(row: Obj) -> bool:
    if row["Status"] == "Running":
        return _short(row["Ready"]) or bool(re.search(r"\((?:\d+s|\d+m\w*) ago", str(row["Restarts"])))
    return row["Status"] not in ("Completed", "Succeeded")


_TROUBLED: dict[str, Callable[[Obj], bool]] = {
    "Deployment": lambda row: _short(row["Ready"]) or str(row["Up-to-date"]) != row["Ready"].partition("/")[2],
    "StatefulSet": lambda row: _short(row["Ready"]),
    "DaemonSet": lambda row: not row["Desired"] == row["Ready"] == row["Up-to-date"],
    "Job": lambda row: _short(row["Completions"].partition(" ")[0]),
    "PersistentVolumeClaim": lambda row: row["Status"] != "Bound",
    "HorizontalPodAutoscaler": lambda row: "unknown" in row["Targets"] or row["Replicas"] == row["MaxPods"],
    "Service": lambda row: row["External-IP"] == "<pending>",
    "CronJob": lambda row: False,
    "Ingress": lambda row: False,
}


def _leads(evidence: Evidence, namespace: str) -> list[tuple[str, str]]:
    """Kinds and names, the likeliest first."""
    tables = {kind: evidence.rows(kind, namespace) for kind in _TROUBLED}
    everything = [(kind, row["Name"]) for kind, rows in tables.items() for row in rows]
    leads = [(kind, row["Name"]) for kind, rows in tables.items() for row in rows if _TROUBLED[kind](row)]
    owners = {name: kind for kind, name in everything if kind in WORKLOAD_KINDS}
    stems: dict[str, str] = {}
    pods = evidence.rows("Pod", namespace)
    for row in pods:
        if len(pods) <= _LOOK_AT_ALL or _troubled_pod(row):
            stems.setdefault(_GENERATED.sub("", row["Name"]), row["Name"])
    for stem, pod in stems.items():
        prefixes = reversed(list(accumulate(stem.split("-"), "{}-{}".format)))
        owner = next((prefix for prefix in prefixes if prefix in owners and prefix != pod), None)
        leads.append((owners[owner], owner) if owner else ("Pod", pod))
    for row in evidence.rows("EndpointSlice", namespace):
        if row["Endpoints"] == "<unset>":
            leads.append(("Service", _GENERATED.sub("", row["Name"])))
    leads = list(dict.fromkeys(leads))
    if len(everything) <= _LOOK_AT_ALL and len(leads) <= _LOOK_AT_ALL:
        return list(dict.fromkeys([*leads, *everything]))
    place = namespace or "the cluster"
    if len(leads) > _MOST_SUSPECTS:
        # Across namespaces the leads are not yet held to the scope, so their number is not ours to tell.
        rest = (
            count(len(leads) - _MOST_SUSPECTS, "more object")
            if namespace or "*" in evidence.scope.namespaces
            else "more"
        )
        evidence.unchecked[f"{rest} in {place} that may be unhealthy"] = "ask about one by name, or about a namespace"
    elif tables["Ingress"] or tables["Service"] or tables["CronJob"]:
        evidence.unchecked[f"ports, routes and schedules across {place}"] = "these are checked for a named object"
    return leads[:_MOST_SUSPECTS]


def suspects(evidence: Evidence, namespace: str) -> list[Obj]:
    """With no namespace, those of every namespace in scope, and the nodes if they are in scope."""
    found: list[Obj] = []
    if namespace:
        found += [each for each in evidence.named("Namespace", "", namespace) if is_deleting(each)]
    elif evidence.scope.cluster_wide:
        rows = evidence.rows("Node")
        names = [row["Name"] for row in rows if row["Status"] != "Ready" or len(rows) <= _LOOK_AT_ALL]
        found += [node for name in names[:_LOOK_AT_ALL] for node in evidence.named("Node", "", name)]
    for kind, name in _leads(evidence, namespace):
        namesakes = evidence.named(kind, namespace, name)
        if kind in WORKLOAD_KINDS:
            namesakes = sorted(namesakes, key=lambda each: kind == "CronJob" or readiness(each).state == "current")
        if len(namesakes) > _MOST_PER_NAME:
            evidence.unchecked[f"{count(len(namesakes) - _MOST_PER_NAME, 'more ' + kind)} named {name}"] = (
                "ask about a namespace"
            )
        found += map(Walk(evidence).owner, namesakes[:_MOST_PER_NAME])
    # An old run of a CronJob is history; the CronJob is judged by its latest.
    for index, job in enumerate(found):
        if job["kind"] == "Job" and dig(controller := controller_of(job), "kind") == "CronJob" and controller:
            found[index] = evidence.get("CronJob", job["metadata"]["namespace"], controller["name"]) or job
    if namespace:
        found += evidence.select("ResourceQuota", namespace)
        custom = [kind for kind in evidence.custom_kinds() if kind.namespaced]
        found += [
            obj for kind in custom[:_MOST_CUSTOM_KINDS] for obj in evidence.select(kind, namespace)[:_LOOK_AT_ALL]
        ]
        if len(custom) > _MOST_CUSTOM_KINDS:
            evidence.unchecked[count(len(custom) - _MOST_CUSTOM_KINDS, "more custom kind")] = (
                "name the kind in the question"
            )
    return list({ref_of(obj): obj for obj in found}.values())
