"""A stored job's two stages: the reply that code can give at once, then the model and the session."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import structlog
from sqlalchemy.exc import DBAPIError
from tenacity import retry, retry_if_exception_type, stop_after_attempt, stop_after_delay, wait_fixed

from agents.errors import Refusal
from bot.incidents import actions, commands, notes, questions, views
from bot.incidents.commands import Builtin, Command
from bot.incidents.desk import Asking, Desk, Job
from bot.incidents.kubectl import Change, Read
from bot.messages import Markdown, Message, Small, plain
from bot.observability import working_on
from bot.store.jobs import Lane, Payload

log = structlog.get_logger()
# For steps that post nothing, a database restart is only a wait.
_patiently = retry(
    retry=retry_if_exception_type(DBAPIError), stop=stop_after_delay(120), wait=wait_fixed(1), reraise=True
)
# A reply may have posted already, so it is tried only once more. Its first step waits for the database.
_again = retry(retry=retry_if_exception_type(DBAPIError), stop=stop_after_attempt(2), reraise=True)


def lane_for(command: Command | None) -> Lane:
    return "turns" if command in (None, Builtin("note")) else "commands"


@dataclass(frozen=True)
class Turns:
    desk: Desk

    @asynccontextmanager
    async def _never_silent(self, name: str, job: Job) -> AsyncIterator[None]:
        with working_on(name, job.trace, thread=str(job.thread)):
            try:
                yield
            except Exception as error:
                if not isinstance(error, Refusal):
                    log.exception("a turn failed")
                said = (
                    str(error)
                    if isinstance(error, Refusal)
                    else f"Something went wrong on my side ({type(error).__name__}). Try again; my log has the details."
                )
                if job.user:
                    with suppress(Refusal):  # Slack itself is refusing, which the send path has logged
                        await self.desk.chat.post(job.thread, plain(said))

    async def _asking(self, job: Job, command: Command | None = None) -> Asking:
        desk = self.desk
        channel, topic = await asyncio.gather(
            desk.channel(job.thread.channel, job.shared), _patiently(desk.memory.topic)(job.thread)
        )
        seen = channel.clusters
        named = (
            job.cluster or (job.pick and job.pick[0]) or (command.cluster if isinstance(command, Read | Change) else "")
        )
        words = re.findall(r"[\w.:/@-]*\w", job.text.lower()) if command is None else []
        meant = [desk.cluster_named(channel, named)] if named else [each for each in seen if each.lower() in words]
        return Asking(
            job.person,
            job.thread,
            channel,
            next((each for each in (*meant, topic.cluster) if each in seen), seen[0]),
            topic,
        )

    async def reply(self, payload: Payload) -> Payload | None:
        job, rest = Job.model_validate(payload), None
        if not job.user:
            return payload
        async with self._never_silent("reply", job):
            rest = await _again(self._reply)(job)
        return rest.model_dump(mode="json") if rest else None

    async def _reply(self, job: Job) -> Job | None:
        """Returns what is left for the second stage."""
        desk = self.desk
        try:
            job = job.but(person=await desk.workspace.member(job.user))
        except Refusal as refusal:
            await desk.chat.whisper(job.thread, job.user, plain(str(refusal)), in_thread=job.ts != job.thread.ts)
            return None
        command = Refusal(job.refusal) if job.refusal else commands.parse(job.text)
        asking = await self._asking(job, command)
        job = job.but(cluster=asking.cluster)
        match command:
            case Refusal():
                raise command
            case None:
                return await questions.answer(desk, asking, job)
            case Builtin("note"):
                return job.but(route="summariser", consult=True)
            case Read():
                outcome = await actions.read(desk, asking, command)
            case Change():
                outcome = await actions.change(desk, asking, command, job)
            case Builtin():
                outcome = await actions.builtin(desk, asking, command)
        # Only the session's note has to wait for the thread's turn.
        await desk.enqueue(job.but(user="", note=outcome), suffix=":note")
        return None

    async def remember(self, payload: Payload) -> None:
        job = Job.model_validate(payload)
        async with self._never_silent("consult", job):
            asked = f"{job.person}: {job.text}\n" * bool(job.text)
            try:
                if job.consult:
                    asked *= not self.desk.team  # the runner stores the message itself
                    job = await self._consult(await self._asking(job), job)
            finally:
                if asked or job.note:
                    text = f"{asked}firstfive: {job.note}" if job.note else asked
                    await _patiently(self.desk.memory.write)(
                        job.thread, f"{job.ts}:{job.route}", text, job.evidence if "\n- " in job.evidence else ""
                    )
                await _patiently(self.desk.memory.touch)(job.thread)

    async def _consult(self, asking: Asking, job: Job) -> Job:
        desk = self.desk
        if not desk.team:
            return await self._write_up(job, "", "")
        from bot.incidents.consulting import Stopped, consult  # loads ADK's agents, so only with a model

        turn = desk.turn(asking)
        try:
            if asking.topic.stopped >= job.received:
                raise Stopped
            answer = await consult(desk, desk.team, asking, job, turn)
        except Stopped:
            return job.but(note=f"{job.note} (Stopped before the model answered.)".strip())
        if answer.agents[-1:] == ["summariser"] or job.route == "summariser":
            return await self._write_up(job, answer.text, answer.trouble)
        if answer.trouble and not job.evidence and not turn.proposals:
            job = await questions.answer(desk, asking, job, always=True)
        if parts := views.answer_parts(answer.text, answer.cited, [answer.trouble, *turn.troubles]):
            await desk.chat.post(job.thread, Message(answer.text or answer.trouble, parts))
        for remedy in [] if commands.rules_out_changes(job.text) else turn.proposals:
            job = job.but(note=f"{job.note} {await desk.propose(asking, remedy, job.text, quietly=True)}".strip())
        return job

    async def _write_up(self, job: Job, prose: str, trouble: str) -> Job:
        desk, thread = self.desk, job.thread
        plans = await desk.ledger.in_thread(thread)
        entries = await desk.ledger.trail.about([plan.id for plan in plans])
        house = notes.template(desk.settings.note_template)
        note = notes.write(
            house, await desk.memory.incidents_in(thread), plans, entries, await desk.memory.findings(thread), prose
        )
        await desk.chat.post(thread, Message("Incident note", [Markdown(note), *[Small(trouble)] * bool(trouble)]))
        return job.but(note="Posted the incident note.")
