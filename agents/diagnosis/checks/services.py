"""Services that lead nowhere, or to the wrong port."""

import re
from collections.abc import Iterator

from agents.cluster.kinds import KINDS, ROLLOUT_KINDS
from agents.cluster.objects import Obj, containers_of, dig, labels_of, name_of, namespace_of, ref_of, template_of
from agents.cluster.queries import Select
from agents.cluster.readiness import is_finished
from agents.cluster.selectors import pairs
from agents.diagnosis.evidence import Evidence, Found
from agents.diagnosis.findings import Finding, listed, near_miss, nearest, quoted, span
from agents.remedies import Patch


def fronts(service: Obj, template: Obj) -> bool:
    selector = dig(service, "spec.selector")
    return bool(selector) and selector.items() <= labels_of(template).items()


def pods_behind(evidence: Evidence, service: Obj) -> Found:
    found = evidence.select("Pod", namespace_of(service), pairs(service["spec"]["selector"]))
    found[:] = [pod for pod in found if not is_finished(pod)]
    return found


def workloads_in(evidence: Evidence, namespace: str) -> list[Obj]:
    return [workload for kind in ROLLOUT_KINDS for workload in evidence.select(kind, namespace)]


def whereabouts(evidence: Evidence, namespace: str, name: str) -> str:
    """A hint for a Service that is not where it is looked for."""
    if elsewhere := [namespace_of(each) for each in evidence.named("Service", "", name)]:
        return f" One of that name is in another namespace, {listed(elsewhere, 2)}."
    return near_miss(name, evidence.names("Service", namespace))


def listening_ports(container: Obj) -> set[int]:
    """Those that its command or environment names, or else those it declares, which Kubernetes does not check."""
    words = " ".join([*container.get("command", []), *container.get("args", [])])
    named = re.findall(
        r"(?:httpd\b[^;&|]* -p|nc\b[^;&|]* -l\w* -p|--(?:http-)?port|--(?:listen"
        r"|bind)[\w.-]*)[ =]+(?:[\d.]*:)?(\d{2,5})\b(?![.:])",
        words,
    )
    named += [
        each["value"]
        for each in container.get("env", [])
        if each["name"] == "PORT" and each.get("value", "").isdecimal()
    ]
    return set(map(int, named)) or {port["containerPort"] for port in container.get("ports", [])}


def selects_nothing(evidence: Evidence, service: Obj) -> Finding:
    ref, selector = ref_of(service), service["spec"]["selector"]
    cause = f"Service {ref.name} has no endpoints: its selector {pairs(selector)} matches no pods."
    candidates = workloads_in(evidence, ref.namespace) or evidence.found(Select(KINDS["Pod"], ref.namespace, limit=50))
    offers = {}
    for each in candidates:
        labels = labels_of(template_of(each))
        offers[pairs({key: labels[key] for key in selector if key in labels} or labels)] = each
    namesake = next((text for text, each in offers.items() if name_of(each) == ref.name), None)
    remedy = None
    if close := namesake or nearest(pairs(selector), offers):
        cause += f" The pods of {name_of(offers[close])} are labelled {close}."
    if not close and (strays := evidence.found(Select(KINDS["Pod"], labels=pairs(selector)))):
        cause += (
            f" Matching pods run in another namespace, {listed(map(namespace_of, strays), 2)}, which a Service "
            "cannot select."
        )
    if namesake:  # only then is it clear where the traffic was meant to go
        remedy = Patch(target=ref, path="spec.selector", value=dict(pair.split("=") for pair in namesake.split(",")))
    command = f"kubectl get pods -n {ref.namespace} --show-labels"
    return Finding(
        "SelectorMatchesNothing", ref, cause, (f"selector: {pairs(selector)}",), command=command, remedy=remedy
    )


def target_port(port: Obj, template: Obj) -> int | None:
    wanted = port.get("targetPort", port["port"])
    declared = [each for container in containers_of(template) for each in container.get("ports", [])]
    named = (each["containerPort"] for each in declared if each.get("name") == wanted)
    return wanted if isinstance(wanted, int) else next(named, None)


def ports(service: Obj, template: Obj) -> Iterator[Finding]:
    ref, containers = ref_of(service), containers_of(template)
    declared = [port for container in containers for port in container.get("ports", [])]
    have = listed(f"{p['containerPort']}" + (f" ({p['name']})" if "name" in p else "") for p in declared)
    # Declaring a port is optional, so one that the pod mentions anywhere is taken as open.
    mentioned = re.findall(r"\d+", str([{k: v for k, v in each.items() if k != "ports"} for each in containers]))
    offered = dig(service, "spec.ports", [])
    listening = {port for container in containers for port in listening_ports(container)}
    for index, port in enumerate(offered):
        number, wanted = target_port(port, template), port.get("targetPort")
        protocols = [each.get("protocol", "TCP") for each in declared if each["containerPort"] == number]
        if protocols and port["protocol"] not in protocols:
            cause = (
                f"Service {ref.name} forwards port {number} as {port['protocol']}, but its pods serve {protocols[0]}."
            )
            yield Finding("ServiceWrongProtocol", ref, cause)
        elif (
            number
            and listening
            and str(number) not in mentioned
            and number not in listening
            and (protocols or not declared)
        ):
            cause = (
                f"Service {ref.name} sends port {port['port']} to targetPort {number}, but its pods are started to "
                f"listen on {listed(listening)}."
            )
            yield Finding("ServiceWrongPort", ref, cause, severity="critical" if len(offered) == 1 else "info")
        elif number is None or (declared and not protocols and str(number) not in mentioned):
            cause = f"Service {ref.name} sends port {port['port']} to targetPort {wanted}, "
            cause += f"but its pods declare {'port ' + have if have else 'no port of that name'}."
            fix = Patch(
                target=ref, path=f"spec.ports[{index}].targetPort", value=(declared or [{}])[0].get("containerPort")
            )
            alone = len(offered) == 1
            yield Finding(
                "ServiceWrongPort",
                ref,
                cause,
                (f"targetPort: {wanted}", f"containerPort: {have or 'none'}"),
                "critical" if alone or number is None else "info",
                remedy=fix if alone and len(declared) == 1 else None,
            )
        elif re.search(
            rf"(?:127\.0\.0\.1|localhost):{number}\b",
            str([c.get("command", []) + c.get("args", []) for c in containers[:1]]),
        ):
            cause = f"Service {ref.name}'s pods are started with 127.0.0.1:{number}; if they listen on loopback only, "
            yield Finding("ListensOnLoopback", ref, cause + "nothing else can reach them.", severity="info")


def check(evidence: Evidence, service: Obj) -> Iterator[Finding]:
    ref, spec = ref_of(service), service["spec"]
    if spec.get("type") == "ExternalName":
        target = spec["externalName"]
        inside = re.fullmatch(r"([a-z0-9-]+)\.([a-z0-9-]+)\.svc(\..*)?", target)
        if inside and evidence.absent("Service", inside[2], inside[1]):
            cause = f"Service {ref.name} is an ExternalName for {target}, and that Service does not exist."
            yield Finding("ExternalNameMissing", ref, cause)
        elif not inside:
            evidence.unchecked[f"{target}, for which Service {ref.name} is an ExternalName"] = (
                "it is outside the cluster"
            )
    elif not spec.get("selector") and (ref.namespace, ref.name) != ("default", "kubernetes"):  # which has just answered
        slices = evidence.select("EndpointSlice", ref.namespace, f"kubernetes.io/service-name={ref.name}")
        if slices.known and not any(each.get("endpoints") for each in slices):
            yield Finding("NoEndpoints", ref, f"Service {ref.name} has no selector, and nobody has given it endpoints.")
        elif addresses := [
            address for each in slices for end in each.get("endpoints") or [] for address in end["addresses"]
        ]:
            cause = (
                f"Service {ref.name} has no selector: "
                f"its endpoints ({listed(addresses)}) are set by hand, and follow no pod."
            )
            evidence.unchecked[f"what answers at {listed(addresses)}"] = "I cannot connect to it"
            yield Finding("ManualEndpoints", ref, cause, severity="info")
    if spec.get("type") == "LoadBalancer" and not dig(service, "status.loadBalancer.ingress"):
        told = [event["message"] for event in evidence.events(service)]
        why = (
            quoted(told[0])
            if told
            else f"no controller for {spec.get('loadBalancerClass', 'load balancers')} has acted on it"
        )
        cause = f"LoadBalancer Service {ref.name} has no external address after {span(evidence.age(service))}: {why}."
        late = told or evidence.age(service) > 180
        yield Finding("LoadBalancerPending", ref, cause, (), "warning" if late else "starting", infrastructure=True)


def spread_over(service: Obj, workloads: list[Obj]) -> Finding:
    cause = f"Service {name_of(service)}'s selector {pairs(service['spec']['selector'])} matches the pods of "
    cause += f"{listed(map(name_of, workloads))}, so its traffic is split between them."
    return Finding("SelectorMatchesSeveral", ref_of(service), cause, severity="info")
