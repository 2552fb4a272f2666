"""Probes that kill a container or keep it from being ready."""

import re
import shlex

from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import Obj, condition, containers_of, dig
from agents.diagnosis.checks.ports import described, main_ports, started_ports
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.findings import Finding, listed, quoted, shorten, span
from agents.remedies import Patch

_HANDLERS = ("httpGet", "tcpSocket", "grpc")
_SLOW_START = 60


def _handler(probe: Obj) -> str | None:
    return next((name for name in _HANDLERS if name in probe), None)


def _described(probe: Obj) -> str:
    if not (handler := _handler(probe)):
        return shorten(shlex.join(dig(probe, "exec.command", [])), 70)
    port = f"port {probe[handler]['port']}"
    return (
        f"{probe[handler]['scheme']} GET {probe[handler].get('path', '/')} on {port}" if handler == "httpGet" else port
    )


def _patience(probe: Obj) -> int:
    return int(probe.get("initialDelaySeconds", 0) + probe["periodSeconds"] * probe["failureThreshold"])


def _failure(suspect: Suspect, container: Obj, kind: str) -> str:
    told = suspect.said("Unhealthy", container=container)
    return next((message for message in told if message.lower().startswith(kind)), "")


def _wrong_port(suspect: Suspect, container: Obj, kind: str, message: str) -> Finding | None:
    probe = container[f"{kind}Probe"]
    ports = [port for each in containers_of(suspect.pod) for port in each.get("ports", [])]
    if not (handler := _handler(probe)):
        return None
    port = probe[handler]["port"]
    number = next((each["containerPort"] for each in ports if each.get("name") == port), port)
    listening = started_ports(container)
    if (
        "refused" in message
        and listening
        and number not in listening
        and listening != {each["containerPort"] for each in ports}
    ):
        cause = (
            f"{suspect.called(container)} fails its {kind} probe, which checks port {number}, while it is started to "
            f"listen on {listed(listening)}."
        )
        return suspect.finding("ProbeWrongPort", cause, message, fields=("",))
    if any(port in (each["containerPort"], each.get("name")) for each in ports):
        return None
    if isinstance(port, int) and not (ports and re.search(r"refused|failed to connect", message)):
        return None
    if isinstance(port, int) and not main_ports(container):
        return None  # it may well listen there; only a sidecar's or a metrics port is declared
    cause = f"{suspect.called(container)} fails its {kind} probe, which checks port {port}, "
    cause += f"while the container declares {described(ports) or 'no ports'}."
    remedy = None
    own = main_ports(container)
    # A number may be right although it is not declared, and probing another port would send traffic to unready pods.
    if (
        isinstance(port, str)
        and len(own) == 1
        and suspect.owner.kind in ROLLOUT_KINDS
        and container in suspect.pod["spec"]["containers"]
    ):
        path = f"spec.template.spec.containers[{container['name']}].{kind}Probe.{handler}.port"
        remedy = Patch(target=suspect.owner, path=path, value=own[0]["containerPort"])
    return suspect.finding("ProbeWrongPort", cause, message, fields=(f"{kind}Probe", "ports"), remedy=remedy)


def _answer(probe: Obj, message: str) -> str:
    if match := re.search(r"statuscode: (\d+)", message):
        return f"it answers HTTP {match[1]}"
    if re.search(r"deadline exceeded|timed? ?out", message, re.I):
        return f"it times out (timeoutSeconds is {probe['timeoutSeconds']})"
    if "connection refused" in message:
        return "the connection is refused"
    if match := re.search(r'exec: "(\S+)": (?:executable file not found|stat)', message):
        return f"{match[1]} is not found in the image"
    said = message.partition(": ")[2].strip()
    return f"it says {quoted(said, 120)}" if said else "its command exits with an error"


def killed(suspect: Suspect, container: Obj, exit_code: int) -> Finding | None:
    for kind in ("startup", "liveness"):
        if not (probe := container.get(f"{kind}Probe")):
            continue
        message = _failure(suspect, container, kind)
        told = any(f"failed {kind} probe" in each for each in suspect.said("Killing", container=container))
        if not (told or (message and exit_code in (137, 143))):
            continue
        if wrong := _wrong_port(suspect, container, kind, message):
            return wrong
        cause = f"{suspect.called(container)} is killed by its {kind} probe ({_described(probe)}): "
        cause += f"{_answer(probe, message)}."
        if "refused" in message or kind == "startup":
            cause += f" The probe allows it about {_patience(probe)} s to start; if it needs longer, "
            cause += "raise failureThreshold." if kind == "startup" else "add a startup probe."
        return suspect.finding(f"{kind.capitalize()}ProbeKills", cause, message, fields=(f"{kind}Probe", ""))
    return None


def check(suspect: Suspect) -> Finding | None:
    for container, status in suspect.containers():
        started = dig(status, "state.running.startedAt")
        kind = "readiness" if status.get("started") else "startup"
        if not started or status.get("ready") or not (probe := container.get(f"{kind}Probe")):
            continue
        who, uptime = suspect.called(container), suspect.evidence.seconds_since(started)
        if uptime < (delay := probe.get("initialDelaySeconds", 0)):
            cause = (
                f"{who} is not ready yet: its {kind} probe waits {delay} s (initialDelaySeconds) before it first runs."
            )
            return suspect.finding("ProbeDelayed", cause, severity="starting")
        message = _failure(suspect, container, kind)
        if wrong := _wrong_port(suspect, container, kind, message):
            return wrong
        query, log = suspect.log(container)
        lines = (log["errors"] or log["tail"][-1:]) if log else []
        cause = f"{who} has not been ready for {span(_unready_for(suspect))}: its {kind} probe ({_described(probe)}) "
        cause += f"fails, as {_answer(probe, message)}." if message else "has not passed."
        cause += f" Its log says {quoted(lines[0], 140)}." if lines else ""
        if "refused" in message and re.search(
            r"(?:127\.0\.0\.1|localhost):\d",
            str([log and log["tail"], container.get("command"), container.get("args")]),
        ):
            cause += " It seems to listen on loopback only, which a probe cannot reach."
        # Refusing connections or answering 503 is how many programs start; a 404 will not heal.
        lasting = bool(re.search(r"statuscode: 40[0-5]|HTTP response to HTTPS", message))
        complains = lasting or re.search(r"statuscode: 4|errored", message) or (log and log["errors"])
        early = uptime < max(_patience(probe), _SLOW_START) and not complains
        return suspect.finding(
            "NotReady",
            cause,
            message,
            *lines,
            severity="starting" if early else "critical",
            fields=("",),
            quote=log["errors"][0] if log and log["errors"] else "",
            lasting=lasting,
            **({"command": query.command} if lines else {}),
        )
    gates = [gate["conditionType"] for gate in dig(suspect.pod, "spec.readinessGates", [])]
    closed = [gate for gate in gates if not condition(suspect.pod, gate, "True")]
    if closed and condition(suspect.pod, "ContainersReady", "True"):
        cause = (
            f"{suspect.name} runs but is not ready: no controller has set its readiness gate {listed(closed)} to True."
        )
        early = suspect.evidence.age(suspect.pod) < _SLOW_START
        return suspect.finding(
            "ReadinessGate", cause, severity="starting" if early else "critical", fields=("readinessGates",)
        )
    return None


def _unready_for(suspect: Suspect) -> float:
    return suspect.evidence.seconds_since(dig(condition(suspect.pod, "Ready", "False"), "lastTransitionTime"))
