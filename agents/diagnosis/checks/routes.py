"""Ingresses and Gateway API routes: where they send traffic, and whether anything serves them."""

from collections.abc import Iterator
from dataclasses import dataclass

from agents.cluster.objects import Obj, annotations_of, conditions_of, dig, name_of, namespace_of, ref_of
from agents.diagnosis.checks.ports import is_side_port
from agents.diagnosis.checks.services import whereabouts
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, listed, quoted
from agents.remedies import Patch


@dataclass(frozen=True)
class Backend:
    host: str
    path: str
    exact: bool
    namespace: str
    service: str
    port: int | str | None
    field: str = ""

    def serves(self, path: str) -> bool:
        return path == self.path if self.exact else f"{path}/".startswith(self.path.rstrip("/*") + "/")


def backends(route: Obj) -> list[Backend]:
    found, namespace = [], namespace_of(route)

    def add(host: str, entry: Obj, backend: str, field: str) -> None:
        if service := dig(entry, f"{backend}.service"):
            port = dig(service, "port.number") or dig(service, "port.name")
            exact = entry.get("pathType") == "Exact"
            found.append(Backend(host, entry.get("path", "/"), exact, namespace, service["name"], port, field))

    add("", route["spec"], "defaultBackend", "spec.defaultBackend")
    for i, rule in enumerate(dig(route, "spec.rules", [])):
        for j, entry in enumerate(dig(rule, "http.paths", [])):
            add(rule.get("host", ""), entry, "backend", f"spec.rules[{i}].http.paths[{j}].backend")
        for target in (each for each in rule.get("backendRefs", []) if each.get("kind", "Service") == "Service"):
            for host in dig(route, "spec.hostnames", [""]):
                for match in rule.get("matches", [{}]):
                    path, exact = dig(match, "path.value", "/"), dig(match, "path.type") == "Exact"
                    place = target.get("namespace", namespace)
                    found.append(Backend(host, path, exact, place, target["name"], target.get("port")))
    return found


def broken_backend(evidence: Evidence, route: Obj, backend: Backend) -> Finding | None:
    ref = ref_of(route)
    start = f"{ref.kind} {ref.name} sends {backend.host}{backend.path} to Service {backend.service}"
    if evidence.absent("Service", backend.namespace, backend.service):
        hint = whereabouts(evidence, backend.namespace, backend.service)
        return Finding("BackendMissing", ref, f"{start}, which does not exist.{hint}")
    ports = dig(evidence.get("Service", backend.namespace, backend.service), "spec.ports", [])
    if not ports or not backend.port or any(backend.port in (port["port"], port.get("name")) for port in ports):
        return None
    cause = f"{start} on port {backend.port}, but it offers only port {listed(port['port'] for port in ports)}."
    fix = Patch(target=ref, path=f"{backend.field}.service.port", value={"number": ports[0]["port"]})
    is_plain = backend.field and len(ports) == 1 and not is_side_port(ports[0])
    return Finding("BackendWrongPort", ref, cause, remedy=fix if is_plain else None)


def _unserved_ingress(evidence: Evidence, ingress: Obj) -> Iterator[Finding]:
    ref, wanted = ref_of(ingress), dig(ingress, "spec.ingressClassName")
    if dig(ingress, "status.loadBalancer.ingress"):
        return
    if wanted and evidence.absent("IngressClass", "", wanted):
        have = listed(evidence.names("IngressClass")) or "none"
        cause = f"Ingress {ref.name} asks for IngressClass {wanted}, which does not exist (the cluster has {have})."
        yield Finding("IngressClassMissing", ref, cause, severity="warning")
    elif told := evidence.events(ingress):
        yield Finding("IngressRejected", ref, f"Ingress {ref.name} has no address: {quoted(told[0]['message'])}.")
    else:
        classless = not wanted and "kubernetes.io/ingress.class" not in annotations_of(ingress)
        cause = (
            f"Ingress {ref.name} has no address{' and no ingress class' * classless}: no controller may be serving it."
        )
        yield Finding("IngressUnclaimed", ref, cause, severity="info")


def check(evidence: Evidence, route: Obj) -> Iterator[Finding]:
    ref = ref_of(route)
    if ref.kind == "Ingress":
        yield from _unserved_ingress(evidence, route)
        return
    for parent in dig(route, "spec.parentRefs", []):
        place = parent.get("namespace", ref.namespace)
        in_reach = parent.get("kind", "Gateway") == "Gateway" and evidence.scope.allows(place)
        if in_reach and evidence.absent("Gateway", place, parent["name"]):
            cause = f"{ref.kind} {ref.name} attaches to Gateway {place}/{parent['name']}, which does not exist."
            yield Finding("GatewayMissing", ref, cause)
    for parent in dig(route, "status.parents", []):
        for each in conditions_of(parent, "conditions"):
            if each.get("type") in ("Accepted", "ResolvedRefs") and each.get("status") == "False":
                cause = f"Gateway {dig(parent, 'parentRef.name')} refuses {ref.kind} {name_of(route)} "
                yield Finding(
                    "RouteRefused", ref, cause + f"({each.get('reason')}): {quoted(each.get('message', ''))}."
                )


def has_host(backend: Backend, host: str) -> bool:
    return backend.host in (host, f"*.{host.partition('.')[2]}")


def serving(backends: list[Backend], url: str) -> list[Backend]:
    """The backends that a host gets, or the one that a host and path gets: the longest match wins."""
    host, slash, path = url.partition("/")
    hosted = [each for each in backends if has_host(each, host) or not each.host]
    matching = [each for each in hosted if each.serves(f"/{path}")]
    best = sorted(matching, key=lambda each: (bool(each.host), len(each.path), each.exact), reverse=True)
    return [each for each in best if (each.host, each.path) == (best[0].host, best[0].path)] if slash else hosted


def no_rule(route: Obj, url: str) -> Finding:
    have = listed(f"{each.host}{each.path}{' (Exact)' * each.exact}" for each in backends(route))
    return Finding(
        "NoRouteMatches", ref_of(route), f"No rule of {route['kind']} {name_of(route)} matches {url}. It has {have}."
    )
