"""The effect of a ConfigMap's change on everything that uses it."""

from copy import deepcopy

from agents.cluster.objects import Obj, config_maps_of, containers_of, created, dig, name_of, template_of
from agents.cluster.readiness import is_ready
from agents.diagnosis.checks.services import workloads_in
from bot.changes.effects import jobs, workloads
from bot.changes.effects.effect import Effect, Look, Seen, overtaken, together
from bot.changes.effects.pods import live_pods, restarts_of, starts_of, trouble_in, unready_since


def _reads_a_changed_key(look: Look, workload: Obj) -> bool:
    keys = look.request.before.get("data", {}) | look.request.after.get("data", {})
    template = deepcopy(template_of(workload))
    for container in containers_of(template) if keys else ():
        container["env"] = [
            each for each in container.get("env", []) if dig(each, "valueFrom.configMapKeyRef.key") in keys
        ]
    return look.plan.target.name in config_maps_of(template)


def users(look: Look) -> list[Obj]:
    evidence, namespace = look.evidence, look.plan.target.namespace
    bare_pods = [pod for pod in evidence.select("Pod", namespace) if not dig(pod, "metadata.ownerReferences")]
    candidates = [*workloads_in(evidence, namespace), *evidence.select("CronJob", namespace), *bare_pods]
    return [workload for workload in candidates if _reads_a_changed_key(look, workload)]


def _on(look: Look, workload: Obj) -> Effect:
    if workload["kind"] == "CronJob":
        return jobs.of_next_run(look, workload)
    name, applied = name_of(workload), look.plan.applied
    pods = [workload] if workload["kind"] == "Pod" else live_pods(look.evidence, workload)
    # A program may also reload a mounted file as it runs, which shows only if it then fails.
    reached = [pod for pod in pods if max(created(pod).timestamp(), unready_since(pod), *starts_of(pod)) > applied]
    if workload["kind"] != "Pod":
        look = workloads.noting_later_rollout(look, workload)
    if trouble := trouble_in(look, workload, reached):
        return overtaken(look, workload) if look.later_rollout else trouble
    if not pods:
        return Effect(Seen.UNTESTED, f"{name} has no pods, so nothing has run with the new value.")
    if any(0 < start <= applied for pod in pods for start in starts_of(pod)):
        return Effect(Seen.UNTESTED, f"{name} has not restarted, so it may still have the old value.")
    restarts = {} if look.later_rollout else restarts_of(pods)
    if not all(map(is_ready, pods)):
        return Effect(Seen.PENDING, f"{name} is not ready.", restarts)
    return Effect(Seen.WORKING, f"{name} has restarted with the new value, and is ready.", restarts)


def of_config(look: Look) -> Effect:
    if not (found := users(look)):
        return Effect(Seen.UNTESTED, "The new value is there, but I see no workload that uses it.")
    return together(_on(look, workload) for workload in found)
