"""Jobs that failed or cannot finish, and CronJobs that do not run."""

from datetime import datetime
from zoneinfo import ZoneInfo

from croniter import CroniterBadDateError, CroniterError, croniter

from agents.cluster.objects import Obj, condition, created, dig, moment, name_of, ref_of
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, listed, quoted, span
from agents.remedies import Act

_LATE = 120


def failure(job: Obj) -> Finding | None:
    if not (failed := condition(job, "Failed", "True") or condition(job, "FailureTarget", "True")):
        return None
    reason, message = failed.get("reason", ""), failed.get("message", "")
    why = {
        "DeadlineExceeded": f"it ran past its deadline, activeDeadlineSeconds {dig(job, 'spec.activeDeadlineSeconds')}",
        "BackoffLimitExceeded": f"it used up its backoffLimit of {dig(job, 'spec.backoffLimit')} retries",
    }.get(reason, quoted(message))
    code = "DeadlineExceeded" if reason == "DeadlineExceeded" else "JobFailed"
    return Finding(code, ref_of(job), f"Job {name_of(job)} failed: {why}.", (f"{reason}: {message}",))


def failed_how(job: Obj) -> str:
    how = " with no retry, as its podFailurePolicy says FailJob" * (
        dig(condition(job, "Failed", "True"), "reason") == "PodFailurePolicy"
    )
    indexes = dig(job, "status.failedIndexes")
    return f"Job {name_of(job)} failed{how}" + (f" at index {indexes}" if indexes else "")


def held(evidence: Evidence, job: Obj, pods: list[Obj]) -> Finding | None:
    ref, name = ref_of(job), name_of(job)
    if dig(job, "spec.suspend"):
        cause = f"Job {name} is suspended, so it starts no pods."
        return Finding("Suspended", ref, cause, severity="idle", remedy=Act(action="resume", target=ref))
    if dig(job, "spec.parallelism") == 0:
        return Finding("JobIdle", ref, f"Job {name} has parallelism 0, so it starts no pods.", severity="idle")
    if (manager := dig(job, "spec.managedBy")) and not dig(job, "status.startTime"):
        return Finding("JobIdle", ref, f"Job {name} is waiting for controller {manager} (managedBy).", severity="idle")
    for pod in pods:
        statuses = dig(pod, "status.containerStatuses", [])
        done = [each["name"] for each in statuses if dig(each, "state.terminated.exitCode") == 0]
        running = [each["name"] for each in statuses if dig(each, "state.running")]
        if done and running:
            cause = (
                f"Job {name} cannot complete: container {listed(done)} finished, but {listed(running)} keeps running. "
            )
            cause += "A sidecar belongs in initContainers, with restartPolicy Always."
            ended = max(dig(each, "state.terminated.finishedAt", "") for each in statuses)
            return Finding(
                "SidecarOutlivesJob", ref, cause, (), "warning" if evidence.seconds_since(ended) > 60 else "starting"
            )
    return None


def _next_run(cron: Obj, after: datetime) -> datetime:
    zone = ZoneInfo(dig(cron, "spec.timeZone", "UTC"))
    return croniter(cron["spec"]["schedule"], after.astimezone(zone)).get_next(datetime)


def schedule(evidence: Evidence, cron: Obj) -> Finding | None:
    ref, name, spec = ref_of(cron), name_of(cron), cron["spec"]
    last = dig(cron, "status.lastScheduleTime")
    ran = f"It last ran {span(evidence.seconds_since(last))} ago" if last else "It has never run"
    if spec.get("suspend"):
        cause = f"CronJob {name} is suspended, so its schedule ({spec['schedule']}) is ignored. {ran}."
        return Finding(
            "Suspended", ref, cause, ("spec.suspend: true",), "idle", remedy=Act(action="resume", target=ref)
        )
    try:
        due, following = _next_run(cron, moment(last) if last else created(cron)), _next_run(cron, evidence.now)
    except CroniterBadDateError:
        return Finding(
            "ScheduleNeverFires",
            ref,
            f"CronJob {name} never runs: its schedule {spec['schedule']} names a date that does not exist.",
        )
    except (CroniterError, KeyError):  # Kubernetes accepts forms such as @every
        evidence.unchecked[f"the schedule of CronJob {name}"] = f"I cannot work out {spec['schedule']}"
        return None
    late = (evidence.now - due).total_seconds()
    active = [job["name"] for job in dig(cron, "status.active", [])]
    if active and spec.get("concurrencyPolicy") == "Forbid":
        cause = (
            f"CronJob {name} starts no new run: Job {listed(active)} is still running and concurrencyPolicy is Forbid."
        )
        return Finding("RunBlocked", ref, f"{cause} {ran}.", severity="warning" if late > 0 else "info")
    deadline = spec.get("startingDeadlineSeconds")
    if late > (_LATE if deadline is None else min(_LATE, deadline + 2)):
        told = [event["message"] for event in evidence.events(cron)]
        cause = f"CronJob {name} missed its run at {due:%Y-%m-%d %H:%M %Z}"
        cause += f": {quoted(told[0])}." if told else "."
        cause += f" Its startingDeadlineSeconds is {deadline}." if deadline is not None else ""
        return Finding("RunMissed", ref, cause, tuple(told[:2]))
    cause = f"{ran}; its schedule ({spec['schedule']}) is next due at {following:%Y-%m-%d %H:%M %Z}"
    cause += f", in timeZone {spec['timeZone']}." if "timeZone" in spec else " (it sets no timeZone)."
    return Finding("NextRun", ref, cause.replace("It", f"CronJob {name}", 1), severity="info")
