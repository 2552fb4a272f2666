"""A question's first answer: the verdict, before any model is asked."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace

from agents.cluster.kinds import KINDS
from agents.diagnosis.findings import Finding
from agents.diagnosis.targets import Subject
from agents.diagnosis.verdict import Diagnosis, Inquiry
from agents.errors import Refusal
from agents.team.choice import NO_MODEL
from bot.incidents import charts, views
from bot.incidents.commands import change_wanted, parse, rules_out_changes
from bot.incidents.desk import Asking, Desk, Job
from bot.incidents.memory import subject_of
from bot.messages import Bold, Message, Part, Small, Text

_DECIDING = re.compile(
    r"\W*(?:i )?(?:approved?|lgtm|go ahead|do it|ship it|confirm(?:ed)?|yes|no$|reject|never ?mind|cancel)\b", re.I
)
_NO_CHANGE = "I did not take that as a change. Give one at a time, as in “scale NAME to 3”; “help” lists them."
_MOST_BUTTONS = 5
_CHART_TIME = 3


async def _subject(desk: Desk, asking: Asking, inquiry: Inquiry, job: Job) -> tuple[Subject, str]:
    """What the question is about, and the thread's opening post if that was needed to tell."""
    if job.pick:
        return await inquiry.about([job.pick[1]]), ""
    earlier = asking.topic.about if asking.topic.cluster == asking.cluster else []
    question = re.sub(rf"\b(?:on|in|cluster) +{re.escape(asking.cluster)}(?![\w-])", "", job.text, flags=re.I)
    if len(asking.channel.clusters) == 1 and asking.channel.scope.allows(asking.cluster.lower()):
        question = job.text  # it may be a namespace's name too
    subject = await inquiry.find(question, earlier)
    if job.ts == job.thread.ts or asking.topic.cluster:
        return subject, ""
    opening = await desk.workspace.opening_post(job.thread)
    if opening and not parse(opening) and (not subject.named or subject.choices):
        from_post = await inquiry.find(f"{question} {opening}" if subject.choices else opening)
        if from_post.objects or from_post.namespace or from_post.choices:
            return replace(from_post, unknown="", named=True), opening
    return subject, opening


async def post_chart(desk: Desk, asking: Asking, finding: Finding) -> None:
    url, ref = desk.clusters[asking.cluster].options.prometheus, finding.object
    slos = [
        slo
        for slo in desk.settings.slos
        if slo.namespace == ref.namespace
        and slo.cluster == asking.cluster
        and ref.name == (slo.name if ref.kind == "SLO" else slo.workload)
    ]
    # The verdict stands without a chart, so a slow or absent Prometheus costs only the chart.
    with suppress(Refusal, TimeoutError):
        async with asyncio.timeout(_CHART_TIME):
            if url and finding.code == "OutOfMemory" and ref.kind in KINDS:
                chart = await charts.memory(url, desk.reader(asking), ref)
            else:
                chart = await charts.errors(url, desk.reader(asking), slos[0]) if url and slos else None
        if chart:
            await desk.chat.post(asking.thread, Message(chart.title, [chart]))


async def _is_repeat(desk: Desk, asking: Asking, diagnosis: Diagnosis) -> bool:
    """Whether this thread has been shown the evidence for this very fault."""
    faults = [(subject_of(each.object, asking.cluster), each.code) for each in diagnosis.findings[:1]]
    return any((each.subject, each.code) in faults for each in await desk.memory.incidents_in(asking.thread))


async def _post_verdict(desk: Desk, asking: Asking, diagnosis: Diagnosis, text: str, *, follow_up: bool) -> None:
    plans = await desk.ledger.in_thread(asking.thread) if asking.topic.cluster else []
    waiting = [plan for plan in plans if plan.state == "pending"]
    parts: list[Part] = views.verdict_parts(diagnosis)
    if follow_up and waiting and await _is_repeat(desk, asking, diagnosis):
        parts[1:] = [Text(f"“{waiting[-1].title}” is waiting for approval, on the card above.")]
    elif diagnosis.findings and not diagnosis.surveyed:
        parts += await desk.precedents(asking.thread, asking.cluster, diagnosis.findings[0])
    elif diagnosis.choices:
        parts.append(views.pick_buttons(text, [(asking.cluster, ref) for ref in diagnosis.choices]))
    elif not diagnosis.remedy and (faults := [each.object for each in diagnosis.findings[:_MOST_BUTTONS]]):
        choices = [(asking.cluster, ref) for ref in dict.fromkeys(faults)]
        parts += [Small("For the evidence and the fix:"), views.pick_buttons(text, choices)]
    parts += [Text(Bold("In this thread: "), plan.story) for plan in [plan for plan in plans if plan.applied][-3:]]
    if waiting and _DECIDING.match(text):
        parts.insert(0, Text("Words cannot approve or reject a change. Use the buttons on its card."))
    elif not (desk.team or diagnosis.remedy) and change_wanted(text):
        parts.insert(0, Text(_NO_CHANGE))
    parts.append(views.footer(diagnosis, asking.cluster, "" if desk.team else NO_MODEL))
    await desk.chat.post(asking.thread, Message(diagnosis.verdict, parts))


async def answer(desk: Desk, asking: Asking, job: Job, *, always: bool = False) -> Job:
    """With a model, a message that names nothing is left to it, unless `always`."""
    inquiry = Inquiry(desk.reader(asking))
    subject, opening = await _subject(desk, asking, inquiry, job)
    text = job.text
    job = job.but(text=f"{text}\n(Asked under this post: {opening[:1500]})") if opening else job
    if desk.team and not (subject.named or always):
        return job.but(consult=True)
    diagnosis = await inquiry.judge(subject)
    # Someone who asks for one change must not be handed the card of another.
    if diagnosis.remedy and (rules_out_changes(text) or change_wanted(text) not in ("", diagnosis.remedy.action)):
        diagnosis = diagnosis.without_remedy()
    await _post_verdict(desk, asking, diagnosis, text, follow_up=not subject.named)
    job.answered()
    note = f"Verdict: {diagnosis.verdict}"
    if diagnosis.remedy:
        note += " " + await desk.propose(asking, diagnosis.remedy, text, quietly=True)
    await desk.memory.record(asking.thread, asking.cluster, diagnosis)
    for finding in diagnosis.findings[: not diagnosis.surveyed]:
        await post_chart(desk, asking, finding)
    settled = bool(diagnosis.choices or subject.problem)
    return job.but(note=note, evidence=diagnosis.brief(), consult=bool(desk.team) and not settled)
