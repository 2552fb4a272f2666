"""What will bite if this is approved. Pure."""

import re
from collections import Counter
from collections.abc import Iterator

from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import Obj, Ref, annotations_of, controller_of, dig, labels_of, name_of, ref_of
from agents.cluster.readiness import is_ready, pods_query, wanted_pods
from agents.cluster.revisions import Revision, is_serving
from agents.diagnosis.checks import scaling
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import count, listed
from bot.changes.diffs import leaves
from bot.changes.plan import Request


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


def _repository(image: str | None) -> str:
    return re.sub(r"(?::[\w.-]+)?(?:@.*)?$", "", image or "", count=1)


def _rollout(evidence: Evidence, live: Obj, request: Request, revision: Revision | None) -> Iterator[str]:
    if "spec.replicas" in request.expected:
        for hpa in evidence.select("HorizontalPodAutoscaler", live["metadata"]["namespace"]):
            if scaling.scales(hpa, live):
                bounds = f"{dig(hpa, 'spec.minReplicas', 1)} to {hpa['spec']['maxReplicas']}"
                parked = request.expected["spec.replicas"] == 0
                yield f"Autoscaler {name_of(hpa)} ({bounds}) " + (
                    "stays off until someone scales up again."
                    if parked
                    else "will revert this. Change its bounds instead."
                )
        if request.expected["spec.replicas"] == 0:
            yield f"This scales to zero: {name_of(live)} stops serving."
    if any(path.startswith("spec.template") for path in request.expected):
        pods = evidence.found(pods_query(live))
        kept = sum(revision.made(pod) for pod in pods) if revision else 0
        if dig(live, "spec.paused") or dig(live, "spec.updateStrategy.type") == "OnDelete":
            yield "No pod changes yet: the rollout is paused, or its strategy is OnDelete."
        elif kept >= wanted_pods(live) and len(pods) > kept:
            yield (
                f"Removes {count(len(pods) - kept, 'pod')} of the current revision. "
                f"The {kept} already on the target revision stay up."
            )
        else:
            together = " all at once (Recreate)" * (dig(live, "spec.strategy.type") == "Recreate")
            yield f"Restarts {count(max(0, wanted_pods(live) - kept), 'pod')}{together}."
        for path, image in request.expected.items():
            if path.endswith("].image") and (old := _repository(leaves(live).get(path))) != _repository(image):
                yield f"This changes the image's repository, not only its tag: it was {old or 'not set'}."
        if revision and not is_serving(revision, pods):
            yield f"Revision {revision.number} has no ready pod now, so it is not known to be healthy."


def warnings_for(
    evidence: Evidence, live: Obj, request: Request, revision: Revision | None, evicted: list[Obj], own_pod: Ref
) -> list[str]:
    found = list(filter(None, [_reconciler(live)])) if request.patch and live["kind"] != "Node" else []
    if live["kind"] in ROLLOUT_KINDS:
        found += _rollout(evidence, live, request, revision)
    if live["kind"] == "ConfigMap":
        found.append("Nothing restarts: pods that read this only at start keep the old value.")
    found += _evictions(evidence, evicted, own_pod)
    if not request.inverse:
        found.append("This cannot be undone.")
    elif evicted:
        found.append("The evictions cannot be undone; Undo only uncordons the node.")
    return [*found, *(f"I could not check {what}." for what in evidence.unchecked)]
