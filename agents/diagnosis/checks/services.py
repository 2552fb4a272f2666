"""Services that lead nowhere, or to the wrong port."""

import re
from collections.abc import Iterator

from agents.cluster.kinds import KINDS, ROLLOUT_KINDS
from agents.cluster.objects import Obj, Ref, dig, labels_of, name_of, namespace_of, ref_of, template_of
from agents.cluster.queries import Select
from agents.cluster.readiness import is_finished
from agents.cluster.selectors import pairs, selects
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


def selected_by(evidence: Evidence, namespace: str, selector: dict[str, str]) -> list[Ref] | None:
    """The workloads and other pods that a Service with this selector would send traffic to, if all could be read."""
    listings = [evidence.select(kind, namespace) for kind in (*ROLLOUT_KINDS, "CronJob")]
    pods = evidence.select("Pod", namespace, pairs(selector))
    if not all(listing.known for listing in (*listings, pods)):
        return None
    workloads = [
        each for listing in listings for each in listing if selector.items() <= labels_of(template_of(each)).items()
    ]
    strays = [
        pod
        for pod in pods
        if not is_finished(pod) and not any(selects(dig(each, "spec.selector"), labels_of(pod)) for each in workloads)
    ]
    return [ref_of(obj) for obj in (*workloads, *strays)]


def selects_nothing(evidence: Evidence, service: Obj) -> Finding:
    ref, selector = ref_of(service), service["spec"]["selector"]
    cause = f"Service {ref.name} has no endpoints: its selector {pairs(selector)} matches no pods."
    candidates = workloads_in(evidence, ref.namespace) or evidence.found(Select(KINDS["Pod"], ref.namespace, limit=50))
    offers = {}
    for each in candidates:
        labels = labels_of(template_of(each))
        offers[pairs({key: labels[key] for key in selector if key in labels} or labels)] = each
    namesake, remedy = next((each for each in candidates if name_of(each) == ref.name), None), None
    if namesake:  # only then is it clear where the traffic was meant to go
        labels = dig(namesake, "spec.selector.matchLabels") or labels_of(template_of(namesake))
        cause += f" The pods of {ref.name} are labelled {pairs(labels)}."
        if labels and selected_by(evidence, ref.namespace, labels) == [ref_of(namesake)]:
            remedy = Patch(target=ref, path="spec.selector", value=dict(labels))
    elif close := nearest(pairs(selector), offers):
        cause += f" The pods of {name_of(offers[close])} are labelled {close}."
    elif strays := evidence.found(Select(KINDS["Pod"], labels=pairs(selector))):
        cause += (
            f" Matching pods run in another namespace, {listed(map(namespace_of, strays), 2)}, which a Service "
            "cannot select."
        )
    command = f"kubectl get pods -n {ref.namespace} --show-labels"
    return Finding(
        "SelectorMatchesNothing", ref, cause, (f"selector: {pairs(selector)}",), command=command, remedy=remedy
    )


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
