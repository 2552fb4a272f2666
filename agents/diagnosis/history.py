"""What changed before a fault: the diff from the last good revision, and config written since."""

import json
from dataclasses import replace
from typing import Any

from agents.cluster.differences import Difference, Named, path_text
from agents.cluster.objects import Obj, condition, config_maps_of, created, dig, moment, name_of, namespace_of, ref_of
from agents.cluster.redaction import MASK
from agents.cluster.revisions import Revision, changes_between, is_serving, last_good
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, listed, shorten, span
from agents.remedies import Act, Rollback

_RECENT = 86400


def _value(value: Any, limit: int) -> str:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        value = " ".join(value)
    return shorten(value if isinstance(value, str) else json.dumps(value), limit)


def _field(change: Difference) -> str:
    inside = change.path[3:] if change.path[1:2] in (("containers",), ("initContainers",)) else change.path[1:]
    match inside:
        case ("resources", str(kind), str(resource)):
            return f"the {resource} {kind.removesuffix('s')}"
        case ("env", Named(name), *rest):
            return f"variable {name}" + (f"'s {rest[-1]}" if rest[1:] else "")
        case ():
            return path_text(change.path[1:])
    return path_text(inside)


def _sentence(change: Difference) -> str:
    field = _field(change)
    if change.new is None:
        return f"removed {field}"
    old, new = _value(change.old, 200), _value(change.new, 200)
    if MASK in new or max(len(old), len(new)) > 60:
        return f"{'added' if change.old is None else 'changed'} {field}"
    return f"set {field} to {new}" if change.old is None else f"changed {field} from {old} to {new}"


def _line(change: Difference) -> str:
    old, new = ("(none)" if value is None else _value(value, 120) for value in (change.old, change.new))
    return f"{path_text(change.path[1:])}: {old} → {new}"


def _is_fresh(evidence: Evidence, workload: Obj, current: Revision) -> bool:
    progress = moment(dig(condition(workload, "Progressing", "True"), "lastUpdateTime"))
    return (evidence.now - max(current.created, progress)).total_seconds() < _RECENT


def blame_revision(
    evidence: Evidence, finding: Finding, workload: Obj, revisions: list[Revision], pods: list[Obj]
) -> Finding:
    """Name the rollout that brought a fault on, if it touched what the fault is about, and offer to undo it."""
    if not finding.fields or not (good := last_good(revisions, pods)):
        return finding
    current, serving = revisions[0], is_serving(good, pods)
    if not (serving or _is_fresh(evidence, workload, current)):
        return finding
    changes = changes_between(good, current)
    relevant = [each for each in changes if "" in finding.fields or set(each.path) & set(finding.fields)]
    # Labels and annotations rarely break a pod, so they are named last.
    relevant.sort(key=lambda each: (each.path[0] == "metadata", not set(each.path) & set(finding.fields[:1])))
    if not relevant:
        return finding
    # A revision that is rolled back to keeps its old date, so then its pods tell when.
    dates = [current.created] if current.created >= good.created else [created(p) for p in pods if current.made(p)]
    when = f", {span((evidence.now - min(dates)).total_seconds())} ago" if dates else ""
    heading = f"Revision {good.number} → {current.number}{when}" + f"; revision {good.number} still serves" * serving
    return replace(
        finding,
        cause=f"{finding.cause} Revision {current.number} {listed(map(_sentence, relevant), 2)}.",
        changed=(heading, *map(_line, changes[:8]), *[f"and {len(changes) - 8} more"] * (len(changes) > 8)),
        remedy=finding.remedy
        if dig(workload, "spec.paused")
        else Rollback(target=ref_of(workload), revision=good.number),
    )


def _config_writes(evidence: Evidence, pod: Obj, after: Obj) -> list[tuple[Obj, Obj]]:
    """Each ConfigMap of the pod that was written after `after` was made, with its latest write."""
    configs = [evidence.get("ConfigMap", namespace_of(pod), name) for name in config_maps_of(pod)]
    writes = [
        (config, max(config["metadata"]["managedFields"], key=lambda write: write["time"]))
        for config in configs
        if config and config["metadata"]["managedFields"]
    ]
    return [(config, write) for config, write in writes if moment(write["time"]) > created(after)]


def _edit(evidence: Evidence, config: Obj, write: Obj) -> str:
    values = config.get("data", {})
    keys = [f"{key}={values[key]}" if len(values.get(key, MASK * 9)) < 30 else key for key in write["keys"]]
    ago = span(evidence.seconds_since(write["time"]))
    return f"ConfigMap {name_of(config)} was edited {ago} ago by {write['manager']} ({shorten(listed(keys, 3), 70)})"


def blame_config(evidence: Evidence, finding: Finding, pod: Obj, revision: Obj) -> Finding:
    if "" not in finding.fields and finding.code != "ConfigKeyMissing":
        return finding
    writes = [
        each
        for each in _config_writes(evidence, pod, revision)
        if evidence.seconds_since(each[1]["time"]) < 7 * _RECENT
    ]
    if not writes:
        return finding
    edits = [_edit(evidence, *each) for each in writes]
    # The edit came after the rollout, and a rollback would not undo it.
    cause = f"{finding.cause} {edits[0]}, after the last rollout."
    return replace(finding, cause=cause, changed=(*edits, *finding.changed))


def stale_config(evidence: Evidence, workload: Obj, pod: Obj) -> Finding | None:
    started = [dig(status, "state.running.startedAt") for status in dig(pod, "status.containerStatuses", [])]
    start = {"metadata": {"creationTimestamp": min(filter(None, started), default=None)}}
    for config, write in _config_writes(evidence, pod, start):
        if any(started) and config_maps_of(pod)[name_of(config)]:
            cause = (
                f"{_edit(evidence, config, write)}, but {name_of(workload)} reads it only at start (env or subPath) "
            )
            cause += "and has not restarted, so it still has the old values."
            restart = Act(action="restart", target=ref_of(workload)) if workload["kind"] != "Pod" else None
            return Finding("ConfigNotLoaded", ref_of(workload), cause, severity="info", remedy=restart)
    return None
