"""Why a pod has no node."""

import re
from collections.abc import Callable
from decimal import Decimal

from kubernetes.utils.quantity import parse_quantity

from agents.cluster.objects import Obj, condition, containers_of, dig, labels_of, name_of
from agents.cluster.selectors import pairs, selector_text, selects
from agents.diagnosis.checks.conditions import uncordon
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.checks.volumes import claims_of
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, listed, quoted, span

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
RESOURCES = ("cpu", "memory", "ephemeral-storage")
_FIELDS = ("resources", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "hostPort")


def _amount(quantity: str) -> Decimal:
    return Decimal(parse_quantity(quantity))


def placement(template: Obj) -> str:
    """The pod's demands on a node's labels, in words."""
    terms = dig(template, f"spec.affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms", [])
    affinity = " or ".join(selector_text(term) or str(term.get("matchFields", "")) for term in terms)
    selector = pairs(dig(template, "spec.nodeSelector", {}))
    return listed(filter(None, [selector and f"nodeSelector {selector}", affinity and f"node affinity {affinity}"]))


def fits_labels(template: Obj, node: Obj) -> bool:
    terms = dig(template, f"spec.affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms", [{}])
    wanted = {"matchLabels": dig(template, "spec.nodeSelector", {})}
    return selects(wanted, labels_of(node)) and any(selects(term, labels_of(node)) for term in terms)


def untolerated(template: Obj, nodes: list[Obj]) -> list[str]:
    def tolerated(taint: Obj) -> bool:
        return any(
            each.get("key") in (None, taint["key"])
            and each.get("effect") in (None, taint["effect"])
            and (each.get("operator") == "Exists" or each.get("value") == taint.get("value"))
            for each in dig(template, "spec.tolerations", [])
        )

    return [
        f"{taint['key']}{'=' + taint['value'] if taint.get('value') else ''}:{taint['effect']}"
        for node in nodes
        for taint in dig(node, "spec.taints", [])
        if taint["effect"] != "PreferNoSchedule" and not tolerated(taint)
    ]


def requested(template: Obj, resource: str) -> Decimal:
    """What the scheduler reserves for one pod. A limit stands in for a missing request."""

    def amount(container: Obj) -> Decimal:
        given = dig(container, "resources.limits", {}) | dig(container, "resources.requests", {})
        return _amount(given.get(resource, "0"))

    inits = dig(template, "spec.initContainers", [])
    running = [
        *dig(template, "spec.containers", []),
        *(each for each in inits if each.get("restartPolicy") == "Always"),
    ]
    return max([sum(map(amount, running), Decimal(0)), *map(amount, inits)])


def allocatable(node: Obj, resource: str) -> Decimal:
    return _amount(dig(node, "status.allocatable", {}).get(resource, "0"))


def beyond_every_node(evidence: Evidence, template: Obj) -> list[str]:
    """The resources of which one pod asks more than the largest node has, even when empty."""
    nodes = [node for node in evidence.select("Node") if fits_labels(template, node)]
    return [
        resource
        for resource in RESOURCES
        if nodes and requested(template, resource) > max(allocatable(node, resource) for node in nodes)
    ]


def is_awaiting_node(evidence: Evidence, pod: Obj) -> bool:
    """Whether the cluster autoscaler or Karpenter has said that a node is coming for it."""
    return bool(evidence.events(pod, "TriggeredScaleUp", "Nominated"))


def _capacity(suspect: Suspect, message: str) -> str:
    parts = []
    for resource in re.findall(r"Insufficient ([\w./-]*\w)", message):
        asked = [dig(each, "resources.requests", {}).get(resource) for each in containers_of(suspect.pod)]
        amounts = [each for each in asked if each]
        nodes = suspect.evidence.select("Node")
        sizes = [dig(node, "status.allocatable", {}).get(resource, "0") for node in nodes]
        largest = max(sizes, key=_amount, default=None)
        request = f"it requests {' + '.join(amounts) or 'more'} {resource}{suspect.defaulted(f'{resource} request')}"
        if largest is not None and not _amount(largest):
            parts.append(f"{request}, which no node offers")
        elif largest is not None and sum(map(_amount, amounts)) > _amount(largest):
            size = f"{_amount(largest) / 2**30:.1f}Gi" if _amount(largest) > 2**24 else largest
            parts.append(f"{request}, more than the largest node has ({size})")
        else:
            parts.append(f"{request}, and no node has that much unreserved (insufficient {resource})")
    return "; ".join(parts)


def _labels(suspect: Suspect, _: str) -> str:
    nodes = suspect.evidence.select("Node")
    if any(fits_labels(suspect.pod, node) for node in nodes):
        return ""  # some nodes match, so what holds those back is the real cause
    have = [
        f"{key}={labels_of(node)[key]}"
        for key in dig(suspect.pod, "spec.nodeSelector", {})
        for node in nodes
        if key in labels_of(node)
    ]
    return f"no node matches its {placement(suspect.pod)}" + (f" (nodes have {listed(have)})" if have else "")


def _candidates(suspect: Suspect) -> list[Obj]:
    return [node for node in suspect.evidence.select("Node") if fits_labels(suspect.pod, node)]


def _taints(suspect: Suspect, message: str) -> str:
    nodes = suspect.evidence.select("Node")
    # Newer schedulers no longer name the taint.
    taints = untolerated(suspect.pod, _candidates(suspect)) if nodes.known else re.findall(r"taint \{(.*?)\}", message)
    return f"it has no toleration for the node taint {listed(taints)}" if taints else ""


def _cordoned(suspect: Suspect) -> list[Obj]:
    return [node for node in _candidates(suspect) if dig(node, "spec.unschedulable")]


def _cordons(suspect: Suspect, _: str) -> str:
    names = listed(map(name_of, _cordoned(suspect)))
    return f"node {names} is cordoned (unschedulable)" if names else ""


def _peers(kind: str) -> Callable[[Suspect, str], str]:
    def explain(suspect: Suspect, _: str) -> str:
        terms = dig(suspect.pod, f"spec.affinity.{kind}.{_REQUIRED}", [])
        peers = listed(selector_text(term.get("labelSelector", {})) for term in terms)
        place = listed(term["topologyKey"] for term in terms)
        if kind == "podAffinity":
            return f"its required pod affinity needs a running pod with {peers} in the same {place}, and none fits"
        return f"its required pod anti-affinity allows one pod with {peers} per {place}, and every one is taken"

    return explain


def _spread(suspect: Suspect, message: str) -> str:
    rules = dig(suspect.pod, "spec.topologySpreadConstraints", [])
    keys = listed(rule["topologyKey"] for rule in rules if rule["whenUnsatisfiable"] == "DoNotSchedule")
    why = "no node has that label" if "missing required label" in message else "any node would exceed maxSkew"
    return f"its topology spread constraint on {keys} cannot be met: {why}"


def _ports(suspect: Suspect, _: str) -> str:
    def host_ports(pod: Obj) -> set[int]:
        return {port["hostPort"] for each in containers_of(pod) for port in each.get("ports", []) if "hostPort" in port}

    wanted = host_ports(suspect.pod)
    running = suspect.evidence.select("Pod", suspect.namespace, fields="status.phase=Running")
    holders = listed((name_of(pod) for pod in running if host_ports(pod) & wanted), 2)
    return f"its hostPort {listed(wanted)} is already taken on every node that fits" + (
        holders and f", by pod {holders}"
    )


def _claims(suspect: Suspect) -> str:
    return listed(claims_of(suspect.pod))


def _pinned_volumes(suspect: Suspect, _: str) -> str:
    claims = [suspect.evidence.get("PersistentVolumeClaim", suspect.namespace, name) for name in claims_of(suspect.pod)]
    volumes = [
        suspect.evidence.get("PersistentVolume", "", name)
        for claim in claims
        if (name := dig(claim, "spec.volumeName"))
    ]
    pins = [
        f"PersistentVolume {name_of(volume)} is pinned to {selector_text(term)}"
        for volume in filter(None, volumes)
        for term in dig(volume, "spec.nodeAffinity.required.nodeSelectorTerms", [])
    ]
    return (
        f"{listed(pins, 2) or f'the volume of claim {_claims(suspect)} is pinned'} by its node affinity, and no "
        "usable node matches"
    )


_EXPLANATIONS: list[tuple[str, str, Callable[[Suspect, str], str]]] = [
    ("InsufficientCapacity", r"Insufficient ", _capacity),
    ("NodesFull", r"Too many pods", lambda *_: "the nodes that fit already run their maximum number of pods"),
    ("AntiAffinity", r"match pod anti-affinity", _peers("podAntiAffinity")),
    ("AntiAffinity", r"existing pods anti-affinity", lambda *_: "the anti-affinity of running pods keeps it away"),
    ("PodAffinity", r"match pod affinity", _peers("podAffinity")),
    ("TopologySpread", r"topology spread", _spread),
    ("HostPortTaken", r"free ports", _ports),
    (
        "VolumeZoneConflict",
        r"volume node affinity|PersistentVolume's node affinity|volume zone",
        _pinned_volumes,
    ),
    (
        "VolumeInUse",
        r"ReadWriteOncePod",
        lambda suspect, _: f"claim {_claims(suspect)} is ReadWriteOncePod and another pod is using it",
    ),
    ("NodeCordoned", r"were unschedulable", _cordons),
    ("UntoleratedTaint", r"untolerated taint", _taints),
    ("NoNodeMatches", r"match Pod's node affinity", _labels),
]


def check(suspect: Suspect) -> Finding | None:
    spec = suspect.pod["spec"]
    if spec.get("nodeName"):
        return None
    if gates := [gate["name"] for gate in spec.get("schedulingGates", [])]:
        cause = f"{suspect.name} is waiting for its scheduling gate {listed(gates)} to be removed by whatever owns it."
        return suspect.finding("SchedulingGated", cause, fields=("schedulingGates",))
    if not (refusal := condition(suspect.pod, "PodScheduled", "False")):
        scheduler, age = spec.get("schedulerName"), suspect.evidence.age(suspect.pod)
        if age < (30 if scheduler == "default-scheduler" else 5):
            return None
        cause = f"{suspect.name} has waited {span(age)} for scheduler {scheduler}, which has not looked at it. "
        cause += "Check that a scheduler of that name (schedulerName) is running."
        return suspect.finding("SchedulerSilent", cause, fields=("schedulerName",), root=f"scheduler {scheduler}")
    message = refusal.get("message", "").partition(" preemption:")[0].partition(" no new claims")[0]
    reasons = [(code, explain(suspect, message)) for code, said, explain in _EXPLANATIONS if re.search(said, message)]
    reasons = [reason for reason in reasons if reason[1]] or [("Unschedulable", quoted(message, 260))]
    code = reasons[0][0]
    cordoned = _cordoned(suspect) if code == "NodeCordoned" else []
    return suspect.finding(
        code,
        f"{suspect.name} cannot be scheduled: {'; '.join(reason for _, reason in reasons)}.",
        message,
        fields=_FIELDS,
        root=f"node {name_of(cordoned[0])}" if cordoned else "",
        infrastructure=code in ("NodeCordoned", "NodesFull"),
        remedy=uncordon(cordoned[0]) if len(cordoned) == 1 and suspect.evidence.scope.cluster_wide else None,
        lasting=bool(beyond_every_node(suspect.evidence, suspect.pod))
        and not is_awaiting_node(suspect.evidence, suspect.pod),
    )
