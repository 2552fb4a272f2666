"""Warnings about a change to a pod template: which pods restart, and what a rollback takes with it."""

import re
from collections.abc import Iterator

from agents.cluster.objects import Obj, containers_of, created, dig, name_of, namespace_of, repository_of, template_of
from agents.cluster.readiness import pods_query, wanted_pods
from agents.cluster.revisions import Revision, changes_between, history, history_query, is_serving
from agents.diagnosis.checks.volumes import claims_of
from agents.diagnosis.findings import count, listed
from agents.diagnosis.history import field_name
from agents.diagnosis.track_record import Record, Releases
from bot.changes.warnings.proposal import Proposed

_MIGRATES = re.compile(r"migrat|flyway|liquibase|alembic|goose|dbmate|schema|db[:_ -]?(?:upgrade|update|setup)", re.I)


def _images(workload: Obj) -> dict[str, str]:
    return {container["name"]: container["image"] for container in containers_of(template_of(workload))}


def _migrates(container: Obj) -> bool:
    return bool(_MIGRATES.search(str([container.get(key) for key in ("name", "image", "command", "args")])))


def _migrations(proposed: Proposed, since: Revision) -> Iterator[str]:
    live = proposed.live
    steps = [f"container {container['name']}" for container in containers_of(template_of(live)) if _migrates(container)]
    steps += [
        f"Job {name_of(job)}"
        for job in proposed.evidence.select("Job", namespace_of(live))
        if created(job) >= since.created
        and (_MIGRATES.search(name_of(job)) or any(map(_migrates, containers_of(template_of(job)))))
    ]
    if steps:
        yield (
            f"Its database may have been migrated, by {listed(steps, 3)}. "
            "This undoes no migration, and older code may not work with the newer schema."
        )


def _stored_data(workload: Obj) -> Iterator[str]:
    claims = [*map(name_of, dig(workload, "spec.volumeClaimTemplates", [])), *claims_of(template_of(workload))]
    if claims:
        yield f"Its data in {listed(claims)} stays as it is. Another version may not read it, or may alter it."


def _rollback(releases: Releases, target: Revision) -> Iterator[str]:
    fields = list(dict.fromkeys(map(field_name, changes_between(releases.current, target))))
    if len(fields) > 1:
        yield f"This reverts all that changed since revision {target.number}: {listed(fields, 10)}."
    if is_serving(target, releases.pods):
        return
    if releases.record_of(target) in (Record.NEVER_WORKED, Record.BROKE_SOON, Record.BROKE_LATER):
        yield f"Revision {target.number} was failing when it was replaced."
    elif releases.record_of(target) is Record.WORKED:
        yield f"Revision {target.number} ran with no failure on record, but has no pod now."
    else:
        yield f"Revision {target.number} is not known to have worked."


def _restarts(workload: Obj, pods: list[Obj], target: Revision | None) -> str:
    kept = sum(target.made(pod) for pod in pods) if target else 0
    if dig(workload, "spec.paused") or dig(workload, "spec.updateStrategy.type") == "OnDelete":
        return "No pod changes yet: the rollout is paused, or its strategy is OnDelete."
    if kept >= wanted_pods(workload) and len(pods) > kept:
        removed = count(len(pods) - kept, "pod")
        return f"Removes {removed} of the current revision. The {kept} already on the target revision stay up."
    restarted = count(max(0, wanted_pods(workload) - kept), "pod")
    if dig(workload, "spec.strategy.type") == "Recreate":
        return f"Restarts {restarted} all at once (Recreate)."
    return f"Restarts {restarted}."


def of_template(proposed: Proposed) -> Iterator[str]:
    evidence, live = proposed.evidence, proposed.live
    pods, revisions = evidence.found(pods_query(live)), history(live, evidence.found(history_query(live)))
    target = next((revision for revision in revisions[1:] if revision.number == proposed.revision), None)
    old_images, new_images = _images(live), _images(proposed.after)
    if target:
        yield from _rollback(Releases(evidence, live, revisions, pods), target)
    if new_images != old_images:
        # An Undo or a `set image` can go back to older code as surely as a rollback does.
        same = (each for each in revisions[1:] if _images({"kind": "Pod"} | each.template) == new_images)
        if earlier := target or next(same, None):
            yield from _migrations(proposed, earlier)
        yield from _stored_data(live)
    for name, image in new_images.items():
        if name in old_images and repository_of(image) != (old := repository_of(old_images[name])):
            yield f"This changes the image's repository, not only its tag: it was {old}."
    yield _restarts(live, pods, target)
