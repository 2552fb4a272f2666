"""Judges an applied change by its own effect, on everything that uses the object. Pure, like a diagnosis."""

from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import Obj, Ref, dig
from agents.cluster.readiness import wanted_pods
from agents.diagnosis.checks import conditions, scaling
from bot.changes.effects import config, jobs, routing, workloads
from bot.changes.effects.effect import Effect, Look, Seen, together

__all__ = ["Effect", "Look", "Seen", "effect_of"]


def _of_affected(look: Look, workload: Obj) -> Effect:
    return workloads.of_size(workloads.noting_later_rollout(look, workload), workload)


def _of_autoscaler(look: Look, hpa: Obj) -> Effect:
    if (fault := scaling.autoscaler(look.evidence, hpa)) and fault.is_fault:
        return Effect(Seen.UNTESTED, fault.cause)
    target = hpa["spec"]["scaleTargetRef"]
    workload = None
    if target["kind"] in ROLLOUT_KINDS:
        workload = look.evidence.get(target["kind"], look.plan.target.namespace, target["name"])
    if not workload:
        return Effect(Seen.UNTESTED, f"I cannot judge {target['kind']} {target['name']}, which it scales.")
    if not dig(hpa, "spec.minReplicas", 1) <= wanted_pods(workload) <= hpa["spec"]["maxReplicas"]:
        return Effect(Seen.PENDING, f"{target['name']} is not yet within the new bounds.")
    return _of_affected(look, workload)


def _of_node(look: Look, node: Obj) -> Effect:
    if dig(node, "spec.unschedulable"):
        return Effect(Seen.WORKING, "The node is cordoned.")
    if conditions.failing(node):
        return Effect(Seen.UNTESTED, "The node is uncordoned, but it is not healthy. Ask me why.")
    return Effect(Seen.WORKING, "The node is uncordoned.")


def _of_evictions(look: Look) -> Effect:
    effects = [Effect(Seen.WORKING, "The pods are gone.")]
    for eviction in look.request.evictions:
        pod = look.evidence.get("Pod", eviction.pod.namespace, eviction.pod.name)
        if pod and pod["metadata"]["uid"] == eviction.uid:
            return Effect(Seen.PENDING, f"{eviction.pod.name} is still terminating.")
    for ref in look.plan.watched:
        workload = look.evidence.get(ref.kind, ref.namespace, ref.name)
        effects.append(_of_affected(look, workload) if workload else _missing(ref))
    return together(effects)


def _of_workload(look: Look, workload: Obj) -> Effect:
    if look.changed("spec.replicas"):
        return workloads.of_size(look, workload)
    if look.request.expected.get("spec.paused"):
        return workloads.of_pause(look, workload)
    return workloads.of_rollout(look, workload)


def _missing(ref: Ref) -> Effect:
    return Effect(Seen.UNTESTED, f"{ref} no longer exists.")


def _effect(look: Look) -> Effect:
    if look.request.evictions:
        return _of_evictions(look)
    ref = look.plan.watched[0] if look.request.job else look.plan.target
    if not (obj := look.evidence.get(ref.kind, ref.namespace, ref.name)):
        return _missing(ref)
    match ref.kind:
        case "ConfigMap":
            return config.of_config(look)
        case "Service":
            return routing.of_service(look, obj)
        case "Ingress":
            return routing.of_ingress(look, obj)
        case "HorizontalPodAutoscaler":
            return _of_autoscaler(look, obj)
        case "Node":
            return _of_node(look, obj)
        case "Job":
            return jobs.of_job(look, obj)
        case "CronJob" if look.request.expected.get("spec.suspend"):
            return Effect(Seen.WORKING, "It is suspended, so it starts no more Jobs.")
        case "CronJob":
            return jobs.of_next_run(look, obj)
    return _of_workload(look, obj)


def effect_of(look: Look) -> Effect:
    effect = _effect(look)
    if look.evidence.failures and effect.seen > Seen.PENDING:
        return Effect(Seen.PENDING, f"I could not read {next(iter(look.evidence.failures))}.")
    return effect
