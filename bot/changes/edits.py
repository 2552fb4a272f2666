"""What each remedy changes in its target, and what may never be changed. Pure."""

import re
from datetime import UTC, datetime
from typing import Any

from agents.cluster.differences import Named, Path, differences, parse_path, path_text
from agents.cluster.objects import Obj, containers_of, dig, name_of, template_of, template_path
from agents.cluster.redaction import MASK, Redactor
from agents.cluster.revisions import RESTARTED_AT, Revision
from agents.diagnosis.findings import listed
from agents.diagnosis.track_record import Record, Releases
from agents.errors import Refusal
from agents.remedies import Patch, Remedy, Rollback, Scale, SetAutoscaler, SetConfig, SetEnv, SetImage, SetResources
from bot.changes.patches import Edit, value_at

_ITEM = r"\[[\w.-]+\]"
_POD = r"spec\.(?:jobTemplate\.spec\.)?template\.spec\."
_PROBE = r"(?:httpGet\.(?:path|port|scheme)|tcpSocket\.port|grpc\.(?:port|service)|\w+Seconds|\w+Threshold)"
# Matched against every leaf that would change, so a wide path cannot smuggle in a command.
_PATCHABLE = {
    "workload": re.compile(
        rf"{_POD}(?:(?:initC|c)ontainers{_ITEM}\.(?:(?:liveness|readiness|startup)Probe\.{_PROBE}"
        rf"|resources\.(?:requests|limits)\b.*|ports{_ITEM}\.(?:containerPort|name|protocol))"
        r"|(?:nodeSelector|affinity|tolerations|topologySpreadConstraints)\b.*)"
    ),
    "Service": re.compile(rf"spec\.(?:selector\b.*|ports{_ITEM}\.(?:port|targetPort|name|protocol))"),
    "Ingress": re.compile(rf"spec\.(?:defaultBackend|rules{_ITEM}\.http\.paths{_ITEM}\.backend)\.service\..*"),
}


def _container(live: Obj, name: str | None) -> tuple[Path, Obj]:
    template = template_of(live)
    names = [each["name"] for each in containers_of(template)]
    main = dig(template, "spec.containers", [])
    if name is None and len(main) > 1:
        raise Refusal(f"{name_of(live)} has the containers {listed(names, 8)}. Say which one to change.")
    for group in ("containers", "initContainers"):
        for container in dig(template, f"spec.{group}", []):
            if name in (None, container["name"]):
                return (*template_path(live["kind"]), "spec", group, Named(container["name"])), container
    raise Refusal(f"{name_of(live)} has no container {name}. It has {listed(names, 8)}.")


def require_showable(name: str, value: Any) -> None:
    if isinstance(value, str) and (MASK in value or Redactor().setting(name, value) != value):
        raise Refusal(
            f"The value for {name} looks like a secret. The card would hide it, and nobody should approve what "
            "they cannot read. Put it in a Secret with your own tools."
        )


def _environment(remedy: SetEnv, live: Obj) -> list[Edit]:
    path, container = _container(live, remedy.container)
    for name, value in remedy.values.items():
        require_showable(name, value)
        if dig(value_at(container, ("env", Named(name))), "valueFrom.secretKeyRef") or "$(" in (value or ""):
            raise Refusal(f"{name} refers to a Secret, or could. I never change those; use your own tools.")
    return [
        ((*path, "env", Named(name)), None if value is None else {"name": name, "value": value})
        for name, value in remedy.values.items()
    ]


def _patch(remedy: Patch, live: Obj) -> list[Edit]:
    path = parse_path(remedy.path)
    allowed = _PATCHABLE.get(live["kind"], _PATCHABLE["workload"])
    old = value_at(live, path)
    for change in differences(old, remedy.value, path):
        require_showable("the patch", change.new)
        # Removing a whole probe also removes its command, which runs nothing.
        dropped_probe = change.new is None and any(str(step).endswith("Probe") for step in path[-1:])
        if not (allowed.fullmatch(path_text(change.path)) or (dropped_probe and re.match(_POD, remedy.path))):
            raise Refusal(
                f"I may not patch {path_text(change.path)}. Patches are limited to probes (without commands), "
                "resources, ports, selectors, scheduling and Ingress backends."
            )
    return [(path, remedy.value)]


def revision_for(remedy: Rollback, releases: Releases) -> Revision:
    """The one that was named; or else the last that worked; or else the last that is not known to have failed."""
    name, revisions = name_of(releases.workload), releases.revisions
    have = listed(sorted(revision.number for revision in revisions), 12)
    if remedy.revision:
        if named := next((revision for revision in revisions if revision.number == remedy.revision), None):
            return named
        raise Refusal(f"{name} has no revision {remedy.revision}; its history holds {have}. Set an image instead.")
    if not releases.different():
        raise Refusal(f"{name} has no earlier revision that differs; its history holds {have}. Set an image instead.")
    untried = (revision for revision in releases.different() if releases.record_of(revision) is not Record.NEVER_WORKED)
    if chosen := releases.last_working() or next(untried, None):
        return chosen
    raise Refusal(f"No earlier revision of {name} ever worked. To go back all the same, say: rollback {name} to NUMBER")


def edits_for(remedy: Remedy, live: Obj, revision: Revision | None) -> list[Edit]:
    template = template_path(live["kind"])
    if remedy.action in ("rollback", "restart") and dig(live, "spec.paused"):
        raise Refusal(f"{name_of(live)}'s rollout is paused. Resume it first: resume {name_of(live)}")
    match remedy:
        case Scale():
            return [(("spec", "replicas"), remedy.replicas)]
        case Rollback() if revision:
            return [(template, revision.template)]
        case SetImage():
            return [((*_container(live, remedy.container)[0], "image"), remedy.image)]
        case SetResources():
            path = (*_container(live, remedy.container)[0], "resources")
            amounts = {"requests": remedy.requests, "limits": remedy.limits}
            return [((*path, kind, name), amount) for kind in amounts for name, amount in amounts[kind].items()]
        case SetEnv():
            return _environment(remedy, live)
        case SetAutoscaler():
            return [(("spec", field), count) for field, count in remedy.bounds.items()]
        case SetConfig():
            require_showable(remedy.key, remedy.value)
            return [(("data", remedy.key), remedy.value)]
        case Patch():
            return _patch(remedy, live)
    match remedy.action:
        case "restart":
            return [
                ((*template, "metadata", "annotations", RESTARTED_AT), datetime.now(UTC).isoformat(timespec="seconds"))
            ]
        case "pause" | "resume" if live["kind"] == "Deployment":
            return [(("spec", "paused"), remedy.action == "pause" or None)]
        case "suspend" | "resume":
            return [(("spec", "suspend"), remedy.action == "suspend")]
        case "cordon" | "uncordon" | "drain":
            return [(("spec", "unschedulable"), remedy.action != "uncordon" or None)]
    return []


def job_from(cron: Obj, plan_id: str) -> Obj:
    """Named after the plan, so that it cannot be created twice."""
    template = cron["spec"]["jobTemplate"]
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": name_of(cron), "uid": cron["metadata"]["uid"]}
    metadata = {
        "name": f"{name_of(cron)[:48].rstrip('.-')}-{plan_id[:8]}",
        "namespace": cron["metadata"]["namespace"],
        "labels": dig(template, "metadata.labels", {}),
        "annotations": dig(template, "metadata.annotations", {}) | {"cronjob.kubernetes.io/instantiate": "manual"},
        "ownerReferences": [owner | {"controller": True}],
    }
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template["spec"]}
