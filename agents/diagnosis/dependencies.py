"""The Services that a pod depends on, as its log and its environment name them. Pure."""

import re
from dataclasses import dataclass

from agents.cluster.objects import Obj, namespace_of
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.words import ORDINARY

NETWORK_TROUBLE = re.compile(
    r"connect|refused|dial |resolve|lookup|no such host|bad address|unreachable|timed? ?out|unavailable|upstream"
    r"|wait|\b50[234]\b|ENOTFOUND|UnknownHost|getaddrinfo|not known|reach",
    re.I,
)
_UNRESOLVED = re.compile(r"resolve|lookup|no such host|bad address|ENOTFOUND|UnknownHost|getaddrinfo|not known", re.I)
_HOST = re.compile(r"(?<![\w.-])([a-z][a-z0-9-]*(?:\.[a-z0-9-]+)*)(?::(\d{2,5})\b)?")
_NAMES_A_HOST = re.compile(r"HOST|ADDR|URL|URI|ENDPOINT|SERVER|SERVICE|BROKER|UPSTREAM|BACKEND", re.I)
_CERTAINLY_A_HOST = (
    r"(?:(?:lookup|resolve(?: host)?:?|bad address|host(?: name)?|upstream|ENOTFOUND|EAI_AGAIN|Exception:"
    r"|find) ['\"]?|//|@)"
)


@dataclass(frozen=True)
class Dependency:
    namespace: str
    service: str
    port: int | None
    exists: bool
    named_by: str


def _hosts(evidence: Evidence, namespace: str, text: str, named_by: str, own: set[str]) -> list[Dependency]:
    services, found = evidence.rows("Service", namespace), []
    names = {row["Name"] for row in services}
    for match in _HOST.finditer(text):
        name, *domain = match[1].split(".")
        port = int(match[2]) if match[2] else None
        if not domain:
            plainly = port or re.search(_CERTAINLY_A_HOST + re.escape(name) + r"(?![\w.-])", text)
            unresolved = (
                plainly
                and services.known
                and name != "localhost"
                and name not in ORDINARY
                and name not in ("host", "address")
                and (port or _UNRESOLVED.search(text))
            )
            if (name in names and (plainly or name not in own)) or unresolved:
                found.append(Dependency(namespace, name, port, name in names, named_by))
        elif domain[1:2] == ["svc"] or (len(domain) == 1 and domain[0] in evidence.names("Namespace")):
            exists = bool(evidence.get("Service", domain[0], name))
            if exists or evidence.absent("Service", domain[0], name):
                found.append(Dependency(domain[0], name, port, exists, named_by))
    return found


def in_log(evidence: Evidence, pod: Obj, lines: list[str], own: set[str]) -> list[Dependency]:
    troubled = [line for line in lines if NETWORK_TROUBLE.search(line)]
    return [each for line in troubled for each in _hosts(evidence, namespace_of(pod), line, line, own)]


def in_environment(suspect: Suspect, own: set[str]) -> list[Dependency]:
    evidence, namespace = suspect.evidence, suspect.namespace
    settings = {
        name: value for container, _ in suspect.containers() for name, (value, _) in suspect.settings(container).items()
    }
    found = []
    for name, value in settings.items():
        if len(value) < 300 and (_NAMES_A_HOST.search(name) or re.search(r"://|:\d{2,5}$", value)):
            # Only the host counts: the scheme, the user and the path may share a Service's name.
            hosts = " ".join(re.sub(r"^.*(?://|@)", "", part).partition("/")[0] for part in value.split(","))
            found += _hosts(evidence, namespace, hosts, f"{name}={value}", own)
    return [each for each in found if each.service not in own or each.namespace != namespace]
