"""The effect of a change on a Deployment, a StatefulSet or a DaemonSet."""

from dataclasses import replace
from itertools import pairwise

from agents.cluster.differences import differences
from agents.cluster.objects import Obj, dig, name_of, template_of
from agents.cluster.readiness import is_observed, is_ready, readiness, wanted_pods
from agents.cluster.revisions import changes_between, history, history_query
from agents.diagnosis.checks import admission
from agents.diagnosis.findings import count
from bot.changes.effects.effect import Effect, Look, Seen, overtaken
from bot.changes.effects.pods import live_pods, restarts_of, trouble_in

_CATCHING_UP = 30  # a progress deadline that passed before our change stays on the object for a while


def _sentence(workload: Obj) -> str:
    return f"{name_of(workload)}: {readiness(workload).detail}."


def _newest_pods_trouble(look: Look, workload: Obj) -> Effect | None:
    """Of the present template only: while a fix rolls out, the pods that it replaces still fail."""
    evidence = look.evidence
    revisions = history(workload, evidence.found(history_query(workload)))
    if not revisions or not is_observed(workload):
        return None
    if dig(workload, "spec.paused") and any(differences(revisions[0].template["spec"], template_of(workload)["spec"])):
        return None
    pods = [pod for pod in live_pods(evidence, workload) if revisions[0].made(pod)]
    creator = revisions[0].source if workload["kind"] == "Deployment" else workload
    if len(pods) < wanted_pods(workload) and (refused := admission.check(evidence, workload, creator)):
        # A StatefulSet's refusal is an event, which may be from before the change.
        is_current = refused.will_not_pass and creator is not workload
        return Effect(Seen.FAILED if is_current else Seen.FAILING, refused.cause)
    return trouble_in(look, workload, pods)


def _held_back(workload: Obj, pods: list[Obj]) -> str:
    """Why a rollout will not go on by itself."""
    strategy, updated = dig(workload, "spec.updateStrategy", {}), dig(workload, "status.updateRevision")
    old = [pod for pod in pods if updated and dig(pod, "metadata.labels.controller-revision-hash") != updated]
    if dig(workload, "spec.paused"):
        return "its rollout is paused"
    if strategy.get("type") == "OnDelete":
        return "its update strategy is OnDelete"
    if (partition := dig(strategy, "rollingUpdate.partition")) and len(old) <= partition:
        return f"its rollout is held by partition {partition}"
    stuck = [name_of(pod) for pod in old if not is_ready(pod)]
    if stuck and dig(workload, "spec.podManagementPolicy") == "OrderedReady":
        return f"a StatefulSet never replaces a pod that is not ready, so evict {stuck[0]}"
    return ""


def _arrival(look: Look, workload: Obj) -> Effect:
    pods, state = live_pods(look.evidence, workload), readiness(workload).state
    if state == "current" and all(map(is_ready, pods)):
        return Effect(Seen.WORKING, _sentence(workload), restarts_of(pods))
    if trouble := _newest_pods_trouble(look, workload):
        return trouble
    if is_observed(workload) and (why := _held_back(workload, pods)):
        return Effect(Seen.UNTESTED, f"Not every pod of {name_of(workload)} runs its latest template: {why}.")
    if state == "failed" and look.evidence.now.timestamp() > look.plan.applied + _CATCHING_UP:
        return Effect(Seen.FAILED, _sentence(workload))
    return Effect(Seen.PENDING, _sentence(workload), restarts_of(pods))


def noting_later_rollout(look: Look, workload: Obj) -> Look:
    """For a workload that is not the change's target, and so has only its history to tell."""
    revisions = history(workload, look.evidence.found(history_query(workload)))
    for newer, older in pairwise(revisions):
        if newer.created.timestamp() > look.plan.applied and changes_between(older, newer):
            return replace(look, later_rollout=f"revision {newer.number}")
    return look


def of_rollout(look: Look, workload: Obj) -> Effect:
    """For a change that new pods must show: to the template, or resuming a rollout."""
    if is_observed(workload) and not wanted_pods(workload):
        return Effect(Seen.UNTESTED, f"{name_of(workload)} has no pods, so nothing has run with this change.")
    effect = _arrival(look, workload)
    if not look.later_rollout:
        return effect
    # The later pods carry our values too, so they can vouch for the change. Their failure may be their own.
    return replace(effect, restarts={}) if effect.seen is Seen.WORKING else overtaken(look, workload)


def of_size(look: Look, workload: Obj) -> Effect:
    """For a change to how many pods there are, or to which ones."""
    name, pods = name_of(workload), live_pods(look.evidence, workload)
    if not wanted_pods(workload):
        if pods or not is_observed(workload):
            return Effect(Seen.PENDING, _sentence(workload))
        if look.plan.was_failing:
            return Effect(Seen.UNTESTED, f"{name} has no pods now. That hides its fault, and does not fix it.")
        return Effect(Seen.WORKING, f"{name} runs no pods, as asked.")
    if look.later_rollout:
        if (ready := sum(map(is_ready, pods))) >= wanted_pods(workload):
            later = f"This says nothing of the rollout that {look.later_rollout} has started since."
            return Effect(Seen.WORKING, f"{name} has {count(ready, 'ready pod')}. {later}")
        return overtaken(look, workload)
    effect = _arrival(look, workload)
    if look.plan.was_failing and effect.seen in (Seen.FAILED, Seen.FAILING):
        return Effect(Seen.UNTESTED, f"{name} was failing before this change, and still is. Ask me why.")
    return effect


def of_pause(look: Look, workload: Obj) -> Effect:
    effect = _arrival(look, workload)
    if effect.seen is Seen.WORKING or not is_observed(workload):
        return replace(effect, detail=f"The rollout is paused. {effect.detail}", restarts={})
    return Effect(Seen.UNTESTED, f"The rollout is paused, but {name_of(workload)} is not fully rolled out and ready.")
