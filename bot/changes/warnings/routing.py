"""Warnings about where a Service or an Ingress will send traffic."""

from collections.abc import Iterator

from agents.cluster.objects import dig, name_of, namespace_of, template_of
from agents.diagnosis.checks import ports, routes, services
from agents.diagnosis.findings import listed
from agents.diagnosis.graph import Walk
from bot.changes.warnings.proposal import Proposed


def _selector(proposed: Proposed) -> Iterator[str]:
    name, namespace = name_of(proposed.live), namespace_of(proposed.live)
    if not (selector := dig(proposed.after, "spec.selector")):
        yield "With no selector, its endpoints stop following its pods."
        return
    selected = services.selected_by(proposed.evidence, namespace, selector)
    if selected == []:
        yield f"The new selector matches no pods, so Service {name} will have no endpoints."
    elif selected and [ref.name for ref in selected] != [name]:
        yield f"The new selector sends {name}'s traffic to {listed(f'{ref.kind} {ref.name}' for ref in selected)}."


def _ports(proposed: Proposed) -> Iterator[str]:
    evidence, service = proposed.evidence, proposed.after
    old_targets = [port.get("targetPort") for port in dig(proposed.live, "spec.ports", [])]
    for workload in Walk(evidence).behind(service):
        for port in dig(service, "spec.ports", []):
            if port.get("targetPort") not in old_targets and not ports.is_known_to_serve(port, template_of(workload)):
                yield f"Nothing shows that {name_of(workload)} serves this traffic on port {port.get('targetPort')}."
    old, new = (
        {port.get(key) for port in dig(each, "spec.ports", []) for key in ("port", "name")} - {None}
        for each in (proposed.live, service)
    )
    if gone := old - new:
        users = [
            f"Ingress {name_of(ingress)}"
            for ingress in evidence.select("Ingress", namespace_of(service))
            if any(backend.service == name_of(service) and backend.port in gone for backend in routes.backends(ingress))
        ]
        callers = listed([*users, "any client that uses it"])
        yield f"Port {listed(sorted(map(str, gone)))} goes away, which breaks {callers}."


def of_service(proposed: Proposed) -> Iterator[str]:
    if proposed.changes("spec.selector"):
        yield from _selector(proposed)
    if proposed.changes("spec.ports"):
        yield from _ports(proposed)


def of_ingress(proposed: Proposed) -> Iterator[str]:
    for backend in routes.backends(proposed.after):
        if proposed.changes(backend.field) and (
            broken := routes.broken_backend(proposed.evidence, proposed.after, backend)
        ):
            yield f"After this, {broken.cause}"
