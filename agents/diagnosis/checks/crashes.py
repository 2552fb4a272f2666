"""Why a container keeps ending. Judged by its last exit, since a crash loop's status changes by the second."""

import re
import shlex
import signal
from dataclasses import replace

from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import Obj, dig, is_deleting, moment
from agents.cluster.readiness import is_ready
from agents.diagnosis.checks import clues, probes
from agents.diagnosis.checks.starting import runtime_refusal
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.findings import Finding, count, quoted, shorten, span
from agents.remedies import SetResources

_BACK_OFF_RESET = 600  # after running this long, a container is no crash loop to the kubelet either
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
    return uptime < min(max(2 * lasted, 30), _BACK_OFF_RESET)


def is_serving(suspect: Suspect) -> bool:
    """With no readiness probe, a crash-looping pod is Ready for a moment at each start."""
    return is_ready(suspect.pod) and not any(is_crashing(suspect, *each) for each in suspect.containers())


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
    cause = f"{suspect.called(container)} is OOM-killed at its memory limit of {limit}{suspect.defaulted('limit')}."
    cause += clues.memory_clue(suspect, container)
    return suspect.finding(
        "OutOfMemory", cause, facts, fields=("memory", "image", "env", "command", "args"), remedy=remedy
    )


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
    name, why = clues.clue(suspect, container, line)
    if code == 0 and not (log and log["errors"]):
        name, cause = (
            "ExitsCleanly",
            f"{who} finishes with exit code 0 and is restarted, as it is meant to run forever.",
        )
        cause += f" Its command ({command or 'from the image'}) must stay in the foreground, or run as a Job."
    elif line:
        cause = f"{who} {_exit_text(code)}: {quoted(line, 150 if why else 220)}. {why}".rstrip()
    else:
        silence = "its log is empty" if log and not log["gone"] else "its log could not be read"
        cause = f"{who} {_exit_text(code)} and {silence}. Its command is {command or 'the default of its image'}."
    if code == 137 and not why and (limit := dig(container, "resources.limits.memory")):
        cause += f" It may have run out of memory: its limit is {limit}."
    return suspect.finding(name, cause, facts, *lines[:5], command=query.command, fields=("",), quote=line)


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
