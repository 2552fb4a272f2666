"""Whether a Service's ports lead to what its pods serve. Declaring a port is optional, so the spec proves little."""

import re
from collections.abc import Iterator

from agents.cluster.objects import Obj, containers_of, dig, ref_of
from agents.diagnosis.findings import Finding, listed
from agents.remedies import Patch

_SIDE_PORT_NAME = re.compile(
    r"metric|prom|export|admin|health|probe|debug|pprof|manage|mgmt|jmx|stat|telemetry|monitor"
)
_SIDE_PORT_NUMBERS = (range(9100, 9200), range(15000, 15091), (6060, 9090, 9901))  # exporters, Envoy and pprof


def is_side_port(port: Obj) -> bool:
    """One for metrics, health or administration, where nobody means to send an application's traffic."""
    if name := port.get("name"):
        return bool(_SIDE_PORT_NAME.search(name))
    return any(port.get("containerPort", port.get("port")) in numbers for numbers in _SIDE_PORT_NUMBERS)


def main_ports(container: Obj) -> list[Obj]:
    return [port for port in container.get("ports", []) if not is_side_port(port)]


def started_ports(container: Obj) -> set[int]:
    """Those that its command or environment tells it to listen on."""
    words = " ".join([*container.get("command", []), *container.get("args", [])])
    flags = re.findall(
        r"(httpd\b[^;&|]* -p|nc\b[^;&|]* -l\w* -p|--(?:http-)?port|--(?:listen|bind)[\w.-]*)"
        r"[ =]+(?:[\d.]*:)?(\d{2,5})\b(?![.:])",
        words,
    )
    numbers = [number for flag, number in flags if not _SIDE_PORT_NAME.search(flag)]
    numbers += [variable.get("value", "") for variable in container.get("env", []) if variable["name"] == "PORT"]
    return {int(number) for number in numbers if number.isdecimal()}


def listening_ports(container: Obj) -> set[int]:
    """Those that it is started with, or else those that it declares."""
    return started_ports(container) or {port["containerPort"] for port in container.get("ports", [])}


def _declared(template: Obj) -> list[Obj]:
    return [port for container in containers_of(template) for port in container.get("ports", [])]


def described(ports: list[Obj]) -> str:
    return listed(
        f"{port['containerPort']} ({port['name']})" if "name" in port else port["containerPort"] for port in ports
    )


def target_port(port: Obj, template: Obj) -> int | None:
    wanted = port.get("targetPort", port["port"])
    named = (declared["containerPort"] for declared in _declared(template) if declared.get("name") == wanted)
    return wanted if isinstance(wanted, int) else next(named, None)


def is_known_to_serve(port: Obj, template: Obj) -> bool:
    """Whether the pods declare or are started with this Service port's target, for the same kind of traffic."""
    number = target_port(port, template)
    if declared := [each for each in _declared(template) if each["containerPort"] == number]:
        return is_side_port(port) or not is_side_port(declared[0])
    return any(number in started_ports(container) for container in containers_of(template))


def _repointed(service: Obj, template: Obj) -> Patch | None:
    """Only where it is plain which port was meant: the Service has one, and so has the main container."""
    (port, *more), main = service["spec"]["ports"], template["spec"]["containers"][0]
    numbers = started_ports(main) or {declared["containerPort"] for declared in main_ports(main)}
    others = [declared for declared in _declared(template) if declared not in main.get("ports", [])]
    if more or is_side_port(port) or len(numbers) != 1 or not all(map(is_side_port, others)):
        return None
    return Patch(target=ref_of(service), path="spec.ports[0].targetPort", value=numbers.pop())


def _mismatch(service: Obj, port: Obj, template: Obj) -> Finding | None:
    ref, number, wanted = ref_of(service), target_port(port, template), port.get("targetPort")
    containers, declared = template["spec"]["containers"], _declared(template)
    sends = f"Service {ref.name} sends port {port['port']} to targetPort {wanted}"
    evidence = (f"targetPort: {wanted}", f"containerPort: {described(declared) or 'none'}")
    if number is None:  # Kubernetes then leaves the port out of the endpoints
        have = f"port {described(declared)}" if declared else "no port of that name"
        cause = f"{sends}, but its pods declare {have}."
        return Finding("ServiceWrongPort", ref, cause, evidence, remedy=_repointed(service, template))
    protocols = [each.get("protocol", "TCP") for each in declared if each["containerPort"] == number]
    if protocols and port["protocol"] not in protocols:
        cause = f"Service {ref.name} forwards port {number} as {port['protocol']}, but its pods declare {protocols[0]}."
        return Finding("ServiceWrongProtocol", ref, cause, severity="info", suspected=True)
    # A port that the pod mentions anywhere else is taken as open.
    settings = [{key: value for key, value in each.items() if key != "ports"} for each in containers_of(template)]
    if str(number) in re.findall(r"\d+", str(settings)):
        return None
    is_only_port = len(service["spec"]["ports"]) == 1
    if all(map(started_ports, containers)):
        started = sorted({started for container in containers for started in started_ports(container)})
        cause = f"{sends}, but its pods are started to listen on {listed(started)}."
        if is_only_port:
            return Finding("ServiceWrongPort", ref, cause, evidence, remedy=_repointed(service, template))
        return Finding("ServiceWrongPort", ref, cause, evidence, "info")
    if protocols or not main_ports(containers[0]):
        return None
    cause = f"{sends}, but its pods declare port {described(declared)}."
    remedy = _repointed(service, template)
    return Finding("ServiceWrongPort", ref, cause, evidence, "info", remedy=remedy, suspected=is_only_port)


def _on_loopback(service: Obj, port: Obj, template: Obj) -> Finding | None:
    number, main = target_port(port, template), template["spec"]["containers"][0]
    if not re.search(rf"(?:127\.0\.0\.1|localhost):{number}\b", str([main.get("command"), main.get("args")])):
        return None
    ref = ref_of(service)
    cause = f"Service {ref.name}'s pods are started with 127.0.0.1:{number}; if they listen on loopback only, "
    return Finding("ListensOnLoopback", ref, cause + "nothing else can reach them.", severity="info")


def check(service: Obj, template: Obj) -> Iterator[Finding]:
    for port in dig(service, "spec.ports", []):
        if finding := _mismatch(service, port, template) or _on_loopback(service, port, template):
            yield finding
