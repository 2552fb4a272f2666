"""The effect of a change on a Service or an Ingress. We send no traffic, so this is as far as the objects tell."""

from agents.cluster.objects import Obj, dig, name_of, namespace_of, template_of
from agents.cluster.readiness import is_ready
from agents.diagnosis.checks import ports, routes, services
from agents.diagnosis.findings import count, listed
from agents.diagnosis.graph import Walk
from bot.changes.effects.effect import Effect, Look, Seen, together


def _endpoints(look: Look, service: Obj) -> Effect:
    evidence, name = look.evidence, name_of(service)
    if not dig(service, "spec.selector"):
        return Effect(Seen.UNTESTED, f"Service {name} has no selector, so I cannot tell where it leads.")
    behind, pods = Walk(evidence).behind(service), services.pods_behind(evidence, service)
    if pods.none and not behind:
        return Effect(Seen.FAILED, f"Service {name} selects no pods.")
    for finding in (finding for workload in behind for finding in ports.check(service, template_of(workload))):
        if finding.is_fault or finding.suspected:
            return Effect(Seen.FAILED if finding.is_fault else Seen.UNTESTED, finding.cause)
    if not (ready := sum(map(is_ready, pods))):
        seen = Seen.FAILING if look.plan.state == "verified" else Seen.UNTESTED  # then its symptom is back
        return Effect(seen, f"Service {name} has no ready pod behind it. Ask me why.")
    return Effect(
        Seen.WORKING, f"Service {name} leads to {count(ready, 'ready pod')} of {listed(map(name_of, behind))}."
    )


def _doubts(look: Look, service: Obj) -> list[Effect]:
    evidence, name, namespace = look.evidence, name_of(service), namespace_of(service)
    behind, doubts = Walk(evidence).behind(service), []
    has_namesake = name in map(name_of, services.workloads_in(evidence, namespace))
    if look.changed("spec.selector") and behind and (len(behind) > 1 or (has_namesake and name_of(behind[0]) != name)):
        receivers = listed(map(name_of, behind))
        doubts.append(f"Service {name} now sends traffic to {receivers}, and I cannot tell whether that is meant.")
    for port in dig(service, "spec.ports", []) if look.changed("spec.ports") else ():
        if not all(ports.is_known_to_serve(port, template_of(workload)) for workload in behind):
            doubts.append(f"Nothing shows that its pods serve this traffic on port {port.get('targetPort')}.")
    return [Effect(Seen.UNTESTED, doubt) for doubt in doubts]


def of_service(look: Look, service: Obj) -> Effect:
    effects = [_endpoints(look, service), *_doubts(look, service)]
    for kind in ("Ingress", "HTTPRoute") if look.changed("spec.ports") else ():
        for route in look.evidence.select(kind, namespace_of(service)):
            for backend in routes.backends(route):
                if backend.service == name_of(service) and (
                    broken := routes.broken_backend(look.evidence, route, backend)
                ):
                    effects.append(Effect(Seen.FAILED, broken.cause))
    return together(effects)


def of_ingress(look: Look, ingress: Obj) -> Effect:
    effects = []
    for backend in (backend for backend in routes.backends(ingress) if look.changed(backend.field)):
        if broken := routes.broken_backend(look.evidence, ingress, backend):
            effects.append(Effect(Seen.FAILED, broken.cause))
        elif service := look.evidence.get("Service", backend.namespace, backend.service):
            effects.append(_endpoints(look, service))
    return together(effects or [Effect(Seen.UNTESTED, "I cannot tell where that rule leads now.")])
