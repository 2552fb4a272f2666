"""What changed before a fault: the diff from the last good revision, and config written since."""

import json
import re
from dataclasses import replace
from typing import Any

from agents.cluster.differences import Difference, Named, path_text
from agents.cluster.objects import Obj, condition, config_maps_of, created, dig, moment, name_of, namespace_of, ref_of
from agents.cluster.redaction import MASK
from agents.cluster.revisions import Revision, changes_between, is_serving
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, listed, shorten, span
from agents.diagnosis.track_record import Record, Releases
from agents.diagnosis.undoing import fix_for, guilty_among
from agents.remedies import Act

_RECENT = 86400
_MOST_LISTED = 8
_CONNECTION_FAILURE = re.compile(
    r"(?:not|n't|unable to|failed to) (?:connect|reach|resolve)|connection (?:refused|reset|timed out|failure)"
    r"|dial tcp|no such host|unreachable|no route to host|ECONN|ETIMEDOUT|ENOTFOUND|UnknownHost|getaddrinfo"
    r"|Connect(?:ion)?(?:Exception|Error|Timeout)|link failure|could not translate host|bad address",
    re.I,
)


def _value(value: Any, limit: int) -> str:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        value = " ".join(value)
    return shorten(value if isinstance(value, str) else json.dumps(value), limit)


def field_name(change: Difference) -> str:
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
    field = field_name(change)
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


def _relevant(finding: Finding, changes: list[Difference], old_pods_serve: bool) -> list[Difference]:
    """The changes that can cause such a fault, the likeliest first."""
    relevant = [change for change in changes if "" in finding.fields or set(change.path) & set(finding.fields)]
    if _CONNECTION_FAILURE.search(finding.quote) and not old_pods_serve:
        # The old code needs whatever is down as well, unless the release changed where to find it.
        relevant = guilty_among(relevant, finding)
    # Labels and annotations rarely break a pod, so they are named last.
    return sorted(relevant, key=lambda each: (each.path[0] == "metadata", not guilty_among([each], finding)))


def _heading(releases: Releases, before: Revision, old_pods_serve: bool) -> str:
    current = releases.current
    heading = f"Revision {before.number} → {current.number}"
    # A revision that is rolled back to keeps its old date, so then its pods tell when.
    dates = [current.created]
    if current.created < before.created:
        dates = [created(pod) for pod in releases.pods if current.made(pod)]
    if dates:
        heading += f", {span((releases.evidence.now - min(dates)).total_seconds())} ago"
    return f"{heading}; revision {before.number} still serves" if old_pods_serve else heading


def blame_revision(finding: Finding, releases: Releases, pod: Obj | None = None) -> Finding:
    """Names the rollout that brought a fault on, if the trouble began with it, and offers to undo that."""
    if not finding.fields or not releases.different():
        return finding
    workload, current = releases.workload, releases.current
    old_pods_serve = any(is_serving(revision, releases.pods) for revision in releases.different())
    if not (old_pods_serve or _is_fresh(releases.evidence, workload, current)):
        return finding
    good = releases.last_working()
    before = good or releases.different()[0]
    may_predate = not (old_pods_serve or finding.will_not_pass) and releases.trouble_is_older(before)
    if may_predate or (not old_pods_serve and pod and releases.ran_well(pod)):
        cleared = f"I do not blame revision {current.number}: nothing shows that this trouble began with it."
        return replace(finding, changed=(*finding.changed, cleared))
    changes = changes_between(before, current)
    if not (relevant := _relevant(finding, changes, old_pods_serve)):
        return finding
    changed = [_heading(releases, before, old_pods_serve), *map(_line, changes[:_MOST_LISTED])]
    if len(changes) > _MOST_LISTED:
        changed.append(f"and {len(changes) - _MOST_LISTED} more")
    remedy = finding.remedy
    if not good or releases.record_of(good) is not Record.WORKED:
        changed.append("No earlier revision is known to be sound.")
    elif not dig(workload, "spec.paused"):
        remedy = fix_for(finding, ref_of(workload), good, changes)
    cause = f"{finding.cause} Revision {current.number} {listed(map(_sentence, relevant), 2)}."
    return replace(finding, cause=cause, changed=tuple(changed), remedy=remedy)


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
