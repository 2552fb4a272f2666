"""Why a container keeps ending. Judged by its last exit, since a crash loop's status changes by the second."""

import re
import shlex
import signal
from dataclasses import replace

from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import Obj, dig, is_deleting, moment, name_of
from agents.diagnosis.checks import probes
from agents.diagnosis.checks.starting import runtime_refusal
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.findings import Finding, count, listed, quoted, shorten, span
from agents.remedies import SetResources

_MEANINGS = {126: "the command is not executable", 127: "a command was not found", 139: "a segmentation fault, SIGSEGV"}


def last_exit(status: Obj) -> Obj:
    return dict(dig(status, "state.terminated") or dig(status, "lastState.terminated", {}))


def is_crashing(suspect: Suspect, container: Obj, status: Obj) -> bool:
    if not (ended := last_exit(status)) or is_deleting(suspect.pod):
        return False
    runs_once = suspect.is_init(container) or dig(suspect.pod, "spec.restartPolicy") != "Always"
    if runs_once and ended["exitCode"] == 0:
        return False
    if not (started := dig(status, "state.running.startedAt")):
        return True
    uptime = suspect.evidence.seconds_since(started)
    if status["restartCount"] == 1:
        return not status.get("ready") and uptime < 120
    # It has recovered once it has clearly outlived its last run.
    lasted = (moment(ended.get("finishedAt")) - moment(ended.get("startedAt"))).total_seconds()
    return uptime < min(max(2 * lasted, 30), 86400)


def _exit_text(code: int) -> str:
    meaning = _MEANINGS.get(code) or (f"killed by {signal.Signals(code - 128).name}" if 128 < code < 160 else "")
    return f"exits with code {code}" + (f" ({meaning})" if meaning else "")


def _out_of_memory(suspect: Suspect, container: Obj, facts: str) -> Finding:
    limit, remedy = dig(container, "resources.limits.memory"), None
    if not limit:
        cause = f"{suspect.called(container)} is OOM-killed. It has no memory limit, so its node ran out of memory."
        return suspect.finding("OutOfMemory", cause, facts, infrastructure=True)
    if suspect.owner.kind in ROLLOUT_KINDS and (size := re.fullmatch(r"(\d+)([MG]i?)", limit)):
        doubled = f"{int(size[1]) * 2}{size[2]}"
        remedy = SetResources(target=suspect.owner, container=container["name"], limits={"memory": doubled})
    cause = f"{suspect.called(container)} is OOM-killed at its memory limit of {limit}."
    return suspect.finding(
        "OutOfMemory", cause, facts, fields=("memory", "image", "env", "command", "args"), remedy=remedy
    )


def _sub_path_without_key(suspect: Suspect, container: Obj) -> str:
    configs = {name_of(config): config for config in suspect.config_maps()}
    volumes = {volume["name"]: volume.get("configMap", {}) for volume in dig(suspect.pod, "spec.volumes", [])}
    for mount in container.get("volumeMounts", []):
        source = volumes.get(mount["name"], {})
        if (config := configs.get(source.get("name"))) and (wanted := mount.get("subPath")):
            files = [item["path"] for item in source.get("items", [])] or [
                *config.get("data", {}),
                *config.get("binaryData", {}),
            ]
            if not any(f"{file}/".startswith(f"{wanted}/") for file in files):
                return f"Its subPath {wanted} is no key of ConfigMap {name_of(config)} ({listed(files)}), so it mounts an empty directory."
    return ""


def _setting_behind(suspect: Suspect, container: Obj, line: str) -> tuple[str, str]:
    """The code and the explanation, where the pod's own spec accounts for an error in its log."""
    security = dig(suspect.pod, "spec.securityContext", {}) | container.get("securityContext", {})
    if re.search(r"read-only file ?system|EROFS", line, re.I):
        for mount in container.get("volumeMounts", []):
            if mount["mountPath"] in line:
                return "ReadOnlyFilesystem", f"Volume {mount['name']} is mounted read-only at {mount['mountPath']}."
        if security.get("readOnlyRootFilesystem"):
            return "ReadOnlyFilesystem", "It sets readOnlyRootFilesystem, so that path needs a writable volume."
    if re.search(r"is forbidden: User|403 Forbidden", line) and re.search(r"serviceaccount|wget|curl|api", line, re.I):
        account = dig(suspect.pod, "spec.serviceAccountName")
        return "Forbidden", f"If that is the Kubernetes API, service account {account} lacks the RBAC permission."
    if "serviceaccount" in line and dig(suspect.pod, "spec.automountServiceAccountToken") is False:
        return "TokenNotMounted", "The pod sets automountServiceAccountToken to false."
    if re.search(r"permission denied|not permitted|EACCES", line, re.I):
        if security.get("runAsUser"):
            return "PermissionDenied", f"It runs as user {security['runAsUser']} (runAsUser), not as root."
        if dropped := dig(security, "capabilities.drop"):
            return "PermissionDenied", f"It drops the capabilities {', '.join(dropped)}."
    if re.search(r"address (already )?in use|EADDRINUSE", line, re.I):
        if dig(suspect.pod, "spec.hostNetwork"):
            return "PortInUse", "It uses hostNetwork, so it shares ports with the node."
        if others := [each["name"] for each in suspect.pod["spec"]["containers"] if each != container]:
            return "PortInUse", f"Containers in a pod share their ports, here with {', '.join(others)}."
    if mistaken := _sub_path_without_key(suspect, container):
        return "SubPathMissing", mistaken
    for service in suspect.evidence.select("Service", suspect.namespace) if "tcp://" in line else []:
        if f"tcp://{dig(service, 'spec.clusterIP')}:" in line:
            variable = f"{name_of(service).upper().replace('-', '_')}_PORT"
            why = f"Kubernetes sets {variable} to that for Service {name_of(service)}; set enableServiceLinks to false."
            return "ServiceLinkClash", why
    if "exec format error" in line:
        return "WrongArchitecture", "The program is built for another processor, or is a script with no #! line."
    return "CrashLoop", ""


def _crash(suspect: Suspect, container: Obj, status: Obj) -> Finding:
    ended, who = last_exit(status), suspect.called(container)
    code, reason = ended["exitCode"], ended.get("reason", "")
    facts = f"Container {container['name']}: {reason}, exit code {code}, {count(status['restartCount'], 'restart')}"
    if reason in ("StartError", "ContainerCannotRun"):
        return runtime_refusal(suspect, container, ended.get("message", ""))
    if reason == "OOMKilled":
        return _out_of_memory(suspect, container, facts)
    # While it waits to restart, the current log is still that of the run that ended.
    query, log = suspect.log(container, previous=bool(dig(status, "state.running")))
    if log and log["gone"] and status["restartCount"]:
        query, log = suspect.log(container, previous=not query.previous)
    lines = list(dict.fromkeys([*log["errors"], *log["tail"]])) if log else []
    if killed := probes.killed(suspect, container, code):
        return replace(killed, evidence=(*killed.evidence, facts, *lines[-2:]))
    for message in suspect.said("FailedPostStartHook", container=container):
        hook = shlex.join(dig(container, "lifecycle.postStart.exec.command", [])) or message
        cause = f"{who} is killed at each start because its postStart hook fails: {quoted(hook)}."
        return suspect.finding("PostStartHookFailed", cause, message, facts, fields=("lifecycle",))
    line = ended.get("message") or (log["errors"] or log["tail"][-1:] or [""])[0] if log else ended.get("message", "")
    command = shorten(shlex.join([*container.get("command", []), *container.get("args", [])]), 90)
    name, why = _setting_behind(suspect, container, line)
    if code == 0 and not (log and log["errors"]):
        name, cause = (
            "ExitsCleanly",
            f"{who} finishes with exit code 0 and is restarted, as it is meant to run forever.",
        )
        cause += f" Its command ({command or 'from the image'}) must stay in the foreground, or run as a Job."
    elif line:
        cause = f"{who} {_exit_text(code)}: {quoted(line)}. {why}".rstrip()
    else:
        silence = "logs nothing" if log and not log["gone"] else "its log could not be read"
        cause = f"{who} {_exit_text(code)} and {silence}. Its command is {command or 'the default of its image'}."
    if code == 137 and not why and (limit := dig(container, "resources.limits.memory")):
        cause += f" It may have run out of memory: its limit is {limit}."
    return suspect.finding(name, cause, facts, *lines[:5], command=query.command, fields=("",))


def check(suspect: Suspect) -> Finding | None:
    crashing = [(spec, status) for spec, status in suspect.containers() if is_crashing(suspect, spec, status)]
    # A sidecar that was stopped because the main container ended is not the cause.
    crashing.sort(key=lambda each: last_exit(each[1])["exitCode"] in (0, 137, 143))
    return _crash(suspect, *crashing[0]) if crashing else None


def recent_restart(suspect: Suspect) -> Finding | None:
    for container, status in suspect.containers():
        ended = dig(status, "lastState.terminated")
        if ended and (ago := suspect.evidence.seconds_since(ended.get("finishedAt"))) < 3600:
            how = f"{ended.get('reason')}, exit code {ended['exitCode']}"
            cause = f"{suspect.called(container)} last restarted {span(ago)} ago ({how}) and has run since."
            return suspect.finding("RestartedRecently", cause, severity="info")
    return None
