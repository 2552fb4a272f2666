"""NetworkPolicies that stand between two workloads, or around one."""

from collections.abc import Iterator

from agents.cluster.objects import Obj, containers_of, dig, labels_of, name_of, namespace_of, ref_of, template_of
from agents.cluster.selectors import pairs, selector_text, selects
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, listed

_PEERS = {"Ingress": "from", "Egress": "to"}


def _isolating(evidence: Evidence, workload: Obj, direction: str) -> list[Obj]:
    return [
        policy
        for policy in evidence.select("NetworkPolicy", namespace_of(workload))
        if direction in dig(policy, "spec.policyTypes", [])
        and selects(dig(policy, "spec.podSelector", {}), labels_of(template_of(workload)))
    ]


def _rules(policies: list[Obj], direction: str) -> list[Obj]:
    return [rule for policy in policies for rule in dig(policy, f"spec.{direction.lower()}", [])]


def _admits(evidence: Evidence, peer: Obj, home: str, other: Obj) -> bool:
    if "ipBlock" in peer:
        return True  # whether pod addresses count is up to the network plugin, so claim no block
    if "namespaceSelector" not in peer:
        in_place = namespace_of(other) == home
    elif namespace := evidence.get("Namespace", "", namespace_of(other)):
        in_place = selects(peer["namespaceSelector"], labels_of(namespace))
    else:
        return True
    return in_place and selects(peer.get("podSelector", {}), labels_of(template_of(other)))


def _opens(rule: Obj, ports: set[int | str]) -> bool:
    def holds(allowed: Obj, port: int | str) -> bool:
        low = allowed.get("port", port)
        return low == port or (
            isinstance(low, int) and isinstance(port, int) and low <= port <= allowed.get("endPort", 0)
        )

    return not ports or not rule.get("ports") or any(holds(each, port) for each in rule["ports"] for port in ports)


def _described(rules: list[Obj], direction: str) -> str:
    def peer_text(peer: Obj) -> str:
        pods, namespaces = (selector_text(peer.get(key, {})) for key in ("podSelector", "namespaceSelector"))
        place = f" in namespaces with {namespaces}" if namespaces else ""
        return str(dig(peer, "ipBlock.cidr") or (f"pods with {pods}" if pods else "any pod") + place)

    def rule_text(rule: Obj) -> str:
        ports = listed(each.get("port", each["protocol"]) for each in rule.get("ports", []))
        return (listed(map(peer_text, rule.get(_PEERS[direction], []))) or "anyone") + (
            f" on port {ports}" if ports else ""
        )

    allowed = f"allows {direction.lower()} only {_PEERS[direction]} {listed(map(rule_text, rules), 2)}"
    return allowed if rules else f"denies all {direction.lower()}"


def ports_of(workload: Obj) -> set[int | str]:
    declared = [port for container in containers_of(template_of(workload)) for port in container.get("ports", [])]
    return {port[key] for port in declared for key in ("containerPort", "name") if key in port}


def between(evidence: Evidence, client: Obj, server: Obj, ports: set[int | str]) -> Finding | None:
    for direction, guarded, other in (("Egress", client, server), ("Ingress", server, client)):
        policies = _isolating(evidence, guarded, direction)
        rules = _rules(policies, direction)
        if policies and not any(
            _opens(rule, ports)
            and any(
                _admits(evidence, peer, namespace_of(guarded), other)
                for peer in rule.get(_PEERS[direction]) or [{"ipBlock": {}}]
            )
            for rule in rules
        ):
            numbers = listed(sorted(port for port in ports if isinstance(port, int)))
            cause = f"NetworkPolicy {listed(map(name_of, policies))} blocks {name_of(client)} from reaching "
            cause += f"{name_of(server)}{numbers and ' on port ' + numbers}: it {_described(rules, direction)}."
            labels = f"{name_of(other)} is labelled {pairs(labels_of(template_of(other)))}"
            return Finding("NetworkPolicyBlocks", ref_of(policies[0]), cause, (labels,))
    return None


def around(evidence: Evidence, workload: Obj, served_ports: set[int | str]) -> Iterator[Finding]:
    """`served_ports` are those that Services send to it, if any do."""
    name = name_of(workload)
    if served_ports and (policies := _isolating(evidence, workload, "Ingress")):
        rules = _rules(policies, "Ingress")
        shut = not any(_opens(rule, served_ports) for rule in rules)
        cause = f"NetworkPolicy {listed(map(name_of, policies))} on {name} {_described(rules, 'Ingress')}"
        cause += f", so nothing reaches port {listed(p for p in served_ports if isinstance(p, int))}." if shut else "."
        yield Finding("NetworkPolicyIsolates", ref_of(policies[0]), cause, severity="warning" if shut else "info")
    if policies := _isolating(evidence, workload, "Egress"):
        rules = _rules(policies, "Egress")
        no_dns = not any(_opens(rule, {53, "dns"}) for rule in rules)
        cause = f"NetworkPolicy {listed(map(name_of, policies))} on {name} {_described(rules, 'Egress')}"
        cause += ", so DNS (port 53) is blocked." if no_dns else "."
        yield Finding("DnsBlocked" if no_dns else "EgressLimited", ref_of(policies[0]), cause, severity="info")
