"""What will bite if this is approved. Pure."""

from collections import Counter
from collections.abc import Iterator

from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import (
    Obj,
    Ref,
    annotations_of,
    controller_of,
    dig,
    labels_of,
    name_of,
    namespace_of,
    owned_by,
    ref_of,
)
from agents.cluster.readiness import is_ready, readiness
from agents.diagnosis.checks import scaling
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import count, listed
from bot.changes.warnings import rollouts, routing, size
from bot.changes.warnings.proposal import Proposed

__all__ = ["Proposed", "warnings_for"]


def _reconciler(live: Obj) -> str | None:
    labels, annotations = labels_of(live), annotations_of(live)
    if tracked := annotations.get("argocd.argoproj.io/tracking-id"):
        return (
            f"Argo CD (app {tracked.partition(':')[0][:63]}) manages this and will revert it at its next sync. "
            "Change Git too."
        )
    for kind, prefix in (("Kustomization", "kustomize"), ("HelmRelease", "helm")):
        if name := labels.get(f"{prefix}.toolkit.fluxcd.io/name"):
            return f"Flux ({kind} {name}) manages this and will revert it when it reconciles. Change Git too."
    if (owner := controller_of(live)) and owner["kind"] != "CronJob":
        return f"{owner['kind']} {owner['name']} owns this, and its operator will probably revert it at once."
    if release := annotations.get("meta.helm.sh/release-name"):
        return f"Helm release {release[:63]} owns this. Its next upgrade will revert it, or fail on the conflict."
    return None


def _evictions(evidence: Evidence, pods: list[Obj], own_pod: Ref) -> Iterator[str]:
    hits = Counter(ref_of(each) for pod in pods if is_ready(pod) for each in scaling.budgets_over(evidence, pod))
    for pod in pods:
        for budget in scaling.budgets_over(evidence, pod):
            allowed = dig(budget, "status.disruptionsAllowed", 0)
            if (affected := hits.pop(ref_of(budget), 0)) > allowed:
                yield (
                    f"Disruption budget {name_of(budget)} allows {count(allowed, 'eviction')} now and covers "
                    f"{affected} "
                    "of these pods, so it blocks the drain until replacements are ready."
                )
    if bare := [name_of(pod) for pod in pods if not controller_of(pod)]:
        yield f"Nothing will recreate {listed(bare, 20)}: no controller owns it."
    if scratch := [name_of(pod) for pod in pods if any("emptyDir" in each for each in dig(pod, "spec.volumes", []))]:
        yield f"The emptyDir data of {listed(scratch, 20)} is lost."
    if own_pod in map(ref_of, pods):
        yield "This evicts firstfive itself. The card goes quiet until it is back."


def _trigger(proposed: Proposed) -> Iterator[str]:
    cron = proposed.live
    if (policy := dig(cron, "spec.concurrencyPolicy")) not in ("Forbid", "Replace"):
        return
    jobs = proposed.evidence.select("Job", namespace_of(cron))
    running = [name_of(job) for job in jobs if owned_by(job, cron) and readiness(job).state == "in progress"]
    rival = f"Job {listed(running)}, which is running now" if running else "the next scheduled run"
    yield f"Its concurrencyPolicy is {policy}, which does not hold a triggered Job back: this one can overlap {rival}."


def _by_kind(proposed: Proposed) -> Iterator[str]:
    match proposed.live["kind"]:
        case kind if kind in ROLLOUT_KINDS and proposed.changes("spec.replicas"):
            yield from size.of_replicas(proposed)
        case kind if kind in ROLLOUT_KINDS and proposed.changes("spec.template"):
            yield from size.of_placement(proposed)
            yield from rollouts.of_template(proposed)
        case "CronJob" if proposed.request.job:
            yield from _trigger(proposed)
        case "CronJob":
            yield from size.of_placement(proposed)
        case "HorizontalPodAutoscaler":
            yield from size.of_autoscaler(proposed)
        case "Service":
            yield from routing.of_service(proposed)
        case "Ingress":
            yield from routing.of_ingress(proposed)
        case "ConfigMap":
            yield "Nothing restarts: pods that read this only at start keep the old value."


def warnings_for(proposed: Proposed, own_pod: Ref) -> list[str]:
    live, request, found = proposed.live, proposed.request, []
    if request.patch and live["kind"] != "Node" and (reconciler := _reconciler(live)):
        found.append(reconciler)
    found += _by_kind(proposed)
    found += _evictions(proposed.evidence, list(proposed.evicted), own_pod)
    if not request.inverse:
        found.append("This cannot be undone.")
    elif proposed.evicted:
        found.append("The evictions cannot be undone; Undo only uncordons the node.")
    return [*found, *(f"I could not check {what}." for what in proposed.evidence.unchecked)]
