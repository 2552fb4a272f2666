"""The effect of a change on a Job or a CronJob."""

from agents.cluster.objects import Obj, created, dig, name_of, namespace_of, owned_by
from agents.cluster.readiness import readiness
from agents.diagnosis.graph import Walk, worst
from bot.changes.effects.effect import Effect, Look, Seen, overtaken
from bot.changes.effects.pods import live_pods, trouble_in

_SHORT_JOB = 60


def of_job(look: Look, job: Obj) -> Effect:
    evidence, name, (state, detail) = look.evidence, name_of(job), readiness(job)
    if state == "current":
        return Effect(Seen.WORKING, f"Job {name} completed.")
    if state == "failed":
        fault = worst(Walk(evidence).examine(job))
        return Effect(Seen.FAILED, fault.cause if fault else f"Job {name} failed: {detail}")
    pods = live_pods(evidence, job)
    if dig(job, "spec.suspend"):
        if pods:
            return Effect(Seen.PENDING, f"Job {name} still has pods.")
        return Effect(Seen.WORKING if look.changed("spec.suspend") else Seen.UNTESTED, f"Job {name} is suspended.")
    if trouble := trouble_in(look, job, pods):
        return trouble
    return Effect(Seen.PENDING if evidence.age(job) < _SHORT_JOB else Seen.UNTESTED, f"Job {name} has not finished.")


def of_next_run(look: Look, cron: Obj) -> Effect:
    """Only a Job that was made after the change has it."""
    jobs = look.evidence.select("Job", namespace_of(cron))
    runs = [job for job in jobs if owned_by(job, cron) and created(job).timestamp() > look.plan.applied]
    if not runs:
        name = name_of(cron)
        return Effect(Seen.UNTESTED, f"CronJob {name} has not run since. To try it now, say: trigger {name}")
    effect = of_job(look, min(runs, key=created))
    return overtaken(look, cron) if look.later_rollout and effect.seen is not Seen.WORKING else effect
