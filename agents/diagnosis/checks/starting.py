"""Why the kubelet cannot create a pod's containers: config, mounts, the sandbox and the runtime."""

import re

from agents.cluster.objects import Obj, condition, dig
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.findings import Finding, listed, near_miss, quoted

_CONFIG_FIELDS = ("env", "envFrom", "volumes", "volumeMounts")
_CANNOT_CREATE = ("CreateContainerError", "RunContainerError", "PreCreateHookError", "PreStartHookError")


def _missing_config(suspect: Suspect, who: str, message: str) -> Finding | None:
    if match := re.search(r"couldn't find key (\S+) in (ConfigMap|Secret) \S+/(\S+)", message):
        key, kind, name = match.groups()
        cause = f"{who} cannot start: {kind} {name} has no key {key}."
        if kind == "ConfigMap" and (config := suspect.evidence.get(kind, suspect.namespace, name)):
            cause += f" It has {listed(config.get('data', {})) or 'no keys'}."
        return suspect.finding("ConfigKeyMissing", cause, message, fields=_CONFIG_FIELDS)
    if match := re.search(r'volume "(\S+)".*references non-existent (config|secret) key: (\S+)', message):
        volume: Obj = next((v for v in dig(suspect.pod, "spec.volumes", []) if v["name"] == match[1]), {})
        source = dig(volume, "configMap.name") or dig(volume, "secret.secretName") or f"in volume {match[1]}"
        cause = (
            f"{who} cannot start: {'ConfigMap' if match[2] == 'config' else 'Secret'} {source} has no key {match[3]}."
        )
        return suspect.finding("ConfigKeyMissing", cause, message, fields=_CONFIG_FIELDS)
    if match := re.search(r'(configmap|secret)s? "(\S+)" not found', message):
        kind, name = "ConfigMap" if match[1] == "configmap" else "Secret", match[2]
        cause = f"{who} cannot start: it needs {kind} {name}, which does not exist in {suspect.namespace}."
        if kind == "ConfigMap":
            cause += near_miss(name, suspect.evidence.names(kind, suspect.namespace))
        return suspect.finding(
            f"{kind}Missing", cause, message, fields=_CONFIG_FIELDS, root=f"{kind} {suspect.namespace}/{name}"
        )
    return None


def runtime_refusal(suspect: Suspect, container: Obj, message: str) -> Finding:
    who, fields = suspect.called(container), ("command", "image", "workingDir", "volumeMounts", "securityContext")
    if match := re.search(r'exec: \\?"(.*?)\\?": (.*)', message):
        if re.search(r"no such file|not found", match[2]):
            cause = f"{who} cannot start: its command {match[1]} does not exist in image {container['image']}."
            return suspect.finding("ExecutableMissing", cause, message, fields=fields)
        cause = f"{who} cannot start: its command {match[1]} is not executable ({match[2].removesuffix(': unknown')})."
        return suspect.finding("NotExecutable", cause, message, fields=fields)
    if re.search(r"memory limit too low|OOM-killed", message):
        limit = dig(container, "resources.limits.memory")
        cause = f"{who} is OOM-killed before it starts: its memory limit of {limit} is too low for the runtime."
        return suspect.finding("OutOfMemory", cause, message, fields=("memory",))
    if match := re.search(r'error mounting \S+ to rootfs at \\?"(.*?)\\?".*?([^:]+?)(?:: unknown)?$', message):
        mount: Obj = next((m for m in container.get("volumeMounts", []) if m["mountPath"] == match[1]), {})
        part = f"subPath {mount['subPath']} of " if "subPath" in mount else ""
        cause = f"{who} cannot start: mounting {part}volume {mount.get('name', '')} at {match[1]} fails:{match[2]}."
        return suspect.finding("MountFailed", cause, message, fields=("volumeMounts", "volumes"))
    words = re.split(r"during container init: |start container process: ", message)[-1].removesuffix(": unknown")
    return suspect.finding("ContainerNotCreated", f"{who} cannot start: {quoted(words, 240)}.", message, fields=fields)


def check(suspect: Suspect) -> Finding | None:
    for container, state in suspect.waiting("CreateContainerConfigError"):
        who, message = suspect.called(container), state.get("message", "")
        if "runAsNonRoot" in message or "non-root policy" in message:
            why = "names its user rather than giving a number" if "non-numeric" in message else "would run as root"
            cause = f"{who} is refused: it sets runAsNonRoot, but {container['image']} {why}. Set a non-zero runAsUser."
            return suspect.finding("RunsAsRoot", cause, message, fields=("securityContext", "image"))
        return _missing_config(suspect, who, message) or suspect.finding(
            "ContainerConfigInvalid", f"{who} cannot start: {quoted(message, 260)}.", message, fields=("",)
        )
    for container, state in suspect.waiting(*_CANNOT_CREATE):
        return runtime_refusal(suspect, container, state.get("message", ""))
    # Once the sandbox is up, mount and network failures are history.
    if not suspect.waiting("ContainerCreating", "PodInitializing") or condition(
        suspect.pod, "PodReadyToStartContainers", "True"
    ):
        return None
    node = dig(suspect.pod, "spec.nodeName")
    for message in suspect.said("FailedCreatePodSandBox", "NetworkNotReady"):
        network = bool(re.search(r"network|cni|IP address", message, re.I))
        cause = f"{suspect.name} gets no {'network' if network else 'sandbox'} on node {node}: {quoted(message, 240)}."
        return suspect.finding(
            "SandboxFailed",
            cause,
            message,
            fields=("runtimeClassName", "securityContext", "resources"),
            root=f"node {node}" if network else "",
            infrastructure=network,
        )
    told = suspect.said("FailedAttachVolume", "FailedMount", "FailedMapVolume")
    # "Timed out waiting" only repeats that an earlier, more exact failure lasts.
    for message in sorted(told, key=lambda message: "timed out waiting" in message):
        if "failed to sync" in message and suspect.evidence.age(suspect.pod) < 60:
            continue
        cause = f"{suspect.name} cannot mount a volume: {quoted(message, 260)}."
        return _missing_config(suspect, suspect.name, message) or suspect.finding(
            "MountFailed", cause, message, fields=("volumes",)
        )
    return None
