"""Where a pod's own spec accounts for an error in its log. Each clue is a finding's code and one sentence."""

import re
from collections.abc import Callable
from posixpath import dirname

from agents.cluster.objects import Obj, config_maps_of, containers_of, dig, name_of
from agents.diagnosis.checks.ports import listening_ports
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.findings import listed, near_miss, nearest, shorten

Clue = tuple[str, str] | None


def _mounts(suspect: Suspect, container: Obj) -> list[tuple[Obj, Obj]]:
    volumes = {volume["name"]: volume for volume in dig(suspect.pod, "spec.volumes", [])}
    mounts = [each for each in container.get("volumeMounts", []) if not each["name"].startswith("kube-api-access")]
    return [(mount, volumes.get(mount["name"], {})) for mount in mounts]


def _source(volume: Obj) -> str:
    config, secret = dig(volume, "configMap.name"), dig(volume, "secret.secretName")
    return f"ConfigMap {config}" if config else f"Secret {secret}" if secret else f"volume {volume.get('name')}"


def _files(suspect: Suspect, volume: Obj) -> list[str] | None:
    config = next((each for each in suspect.config_maps() if name_of(each) == dig(volume, "configMap.name")), None)
    items = [item["path"] for item in dig(volume, "configMap.items") or dig(volume, "secret.items", [])]
    return items or ([*config.get("data", {}), *config.get("binaryData", {})] if config else None)


def _security(suspect: Suspect, container: Obj) -> Obj:
    return dict(dig(suspect.pod, "spec.securityContext", {}) | container.get("securityContext", {}))


def _read_only(suspect: Suspect, container: Obj, line: str) -> Clue:
    if not re.search(r"read-only file ?system|EROFS", line, re.I):
        return None
    for mount, volume in _mounts(suspect, container):
        if mount["mountPath"] in line:
            return "ReadOnlyFilesystem", f"{_source(volume)} is mounted read-only at {mount['mountPath']}."
    locked = _security(suspect, container).get("readOnlyRootFilesystem")
    return (
        ("ReadOnlyFilesystem", "It sets readOnlyRootFilesystem, so that path needs a writable volume.")
        if locked
        else None
    )


def _kubernetes_api(suspect: Suspect, container: Obj, line: str) -> Clue:
    account = dig(suspect.pod, "spec.serviceAccountName")
    if re.search(r"serviceaccount/|in-?cluster", line, re.I) and not any(
        "serviceaccount" in each["mountPath"] for each in container.get("volumeMounts", [])
    ):
        return (
            "TokenNotMounted",
            f"No token of service account {account} is mounted: automountServiceAccountToken is false.",
        )
    if not re.search(r"is forbidden: User|system:serviceaccount:", line):
        return None
    bindings = [
        f"{name_of(binding)} gives {binding['roleRef']['name']} to "
        f"{listed(each['name'] for each in binding['subjects'])}"
        for binding in suspect.evidence.select("RoleBinding", suspect.namespace)
        if binding.get("subjects")
    ]
    return "Forbidden", f"Its service account {account} lacks that RBAC permission" + (
        f"; RoleBinding {listed(bindings, 2)}." if bindings else "."
    )


def _permission(suspect: Suspect, container: Obj, line: str) -> Clue:
    if not re.search(r"permission denied|not permitted|EACCES", line, re.I):
        return None
    security = _security(suspect, container)
    facts = [f"runs as non-root user {security['runAsUser']} (runAsUser)"] if security.get("runAsUser") else []
    facts += [f"drops the capabilities {listed(dropped)}"] if (dropped := dig(security, "capabilities.drop")) else []
    for mount, volume in _mounts(suspect, container):
        if mount["mountPath"] in line and (
            mode := dig(volume, "secret.defaultMode") or dig(volume, "configMap.defaultMode")
        ):
            facts.append(
                f"mounts {_source(volume)} with defaultMode {mode:04o}"
                + " and no fsGroup" * ("fsGroup" not in security)
            )
    return ("PermissionDenied", f"It {listed(facts)}.") if facts else None


def _port_in_use(suspect: Suspect, container: Obj, line: str) -> Clue:
    if not re.search(r"address (already )?in use|EADDRINUSE", line, re.I):
        return None
    own = listening_ports(container)
    port = f"port {listed(sorted(own))}" if own else "its ports"
    if dig(suspect.pod, "spec.hostNetwork"):
        return "PortInUse", f"It uses hostNetwork, so it shares {port} with the node."
    others = [each for each in containers_of(suspect.pod) if each != container and not suspect.is_init(each)]
    rivals = [each["name"] for each in others if listening_ports(each) & own] or [each["name"] for each in others]
    return ("PortInUse", f"It shares {port} with container {listed(rivals)} in the same pod.") if rivals else None


def _missing_file(suspect: Suspect, container: Obj, line: str) -> Clue:
    paths = (
        re.findall(r"(?<![\w:/])/[\w./-]*\w", line)
        if re.search(r"no such file|not found|ENOENT|not exist|can't open", line, re.I)
        else []
    )
    for mount, volume in _mounts(suspect, container):
        files, place, wanted = _files(suspect, volume), mount["mountPath"].rstrip("/"), mount.get("subPath")
        if files is not None and wanted and not any(f"{file}/".startswith(f"{wanted}/") for file in files):
            return (
                "SubPathMissing",
                f"Its subPath {wanted} is no key of {_source(volume)} ({listed(files)}), so it mounts an empty "
                "directory.",
            )
        for path in paths:
            if path.startswith(f"{place}/"):
                holds = f"holds only {listed(files)}" if files else "hides whatever the image has there"
                return "FileMissing", f"{_source(volume)} is mounted at {place}, and {holds}."
            if files and (nearest(dirname(path), [place]) or path.rpartition("/")[2] in files):
                return "FileMissing", f"{_source(volume)} ({listed(files)}) is mounted at {place} instead."
    return None


def _optional_config(suspect: Suspect, container: Obj, line: str) -> Clue:
    for name in config_maps_of(suspect.pod):
        if suspect.evidence.absent("ConfigMap", suspect.namespace, name):
            hint = near_miss(name, suspect.evidence.names("ConfigMap", suspect.namespace))
            return (
                "ConfigMapMissing",
                f"ConfigMap {name} does not exist, and is skipped silently because it is optional.{hint}",
            )
    return None


def _service_link(suspect: Suspect, container: Obj, line: str) -> Clue:
    for service in suspect.evidence.select("Service", suspect.namespace) if "tcp://" in line else []:
        if f"tcp://{dig(service, 'spec.clusterIP')}:" in line:
            variable = f"{name_of(service).upper().replace('-', '_')}_PORT"
            return (
                "ServiceLinkClash",
                f"Kubernetes sets {variable} to that for Service {name_of(service)}; set enableServiceLinks to false.",
            )
    return None


def _variable(suspect: Suspect, container: Obj, line: str) -> Clue:
    settings = suspect.settings(container)
    if match := re.search(r"\$\((\w+)\)", line):
        why = "is defined after the variable that uses it" if match[1] in settings else "is not defined"
        return "CrashLoop", f"Kubernetes left $({match[1]}) unexpanded, because {match[1]} {why}."
    for name in re.findall(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", line):
        if name in settings:
            return "CrashLoop", f"{name} is {shorten(repr(settings[name][0]), 60)}, from {settings[name][1]}."
        if close := nearest(name, settings):
            return "CrashLoop", f"{name} is not set, but {close} is, from {settings[close][1]}."
    for name, (value, origin) in settings.items():
        if (
            2 < len(value.strip()) <= len(line)
            and "[redacted" not in value
            and re.search(rf"(?<!\w){re.escape(value.strip())}(?!\w)", line)
        ):
            stray = ", with stray whitespace" * (value != value.strip())
            return "CrashLoop", f"That value is {name}, from {origin}{stray}."
    return None


def _config_file(suspect: Suspect, container: Obj, line: str) -> Clue:
    mounted = (
        volume
        for mount, volume in _mounts(suspect, container)
        if "emptyDir" not in volume and mount["mountPath"] in line
    )
    return next((("CrashLoop", f"That file comes from {_source(volume)}.") for volume in mounted), None)


def _architecture(suspect: Suspect, container: Obj, line: str) -> Clue:
    why = "The program is built for another processor, or is a script with no #! line."
    return ("WrongArchitecture", why) if "exec format error" in line else None


_CLUES: tuple[Callable[[Suspect, Obj, str], Clue], ...] = (
    _read_only,
    _kubernetes_api,
    _permission,
    _port_in_use,
    _missing_file,
    _service_link,
    _architecture,
    _optional_config,
    _variable,
    _config_file,
)


def clue(suspect: Suspect, container: Obj, line: str) -> tuple[str, str]:
    return next(filter(None, (each(suspect, container, line) for each in _CLUES)), ("CrashLoop", ""))


def memory_clue(suspect: Suspect, container: Obj) -> str:
    if heap := re.search(
        r"-Xmx\w+|--max-old-space-size=\d+",
        str([container.get("command"), container.get("args"), suspect.settings(container)]),
    ):
        return f" Its heap is set by {heap[0]}."
    if ram := [
        volume["name"] for _, volume in _mounts(suspect, container) if dig(volume, "emptyDir.medium") == "Memory"
    ]:
        return f" Files in its memory-backed emptyDir {listed(ram)} count towards that."
    return ""
