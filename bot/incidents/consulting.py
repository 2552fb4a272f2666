"""The model's part of a turn: progress while it works, "stop", and what is posted afterwards."""

import asyncio
import time
from contextlib import suppress

from agents.errors import Refusal
from agents.team.consulting import Answer, Team
from agents.tools.turn import Turn
from bot.incidents.desk import Asking, Desk, Job
from bot.messages import Message, Small

_QUIET_FOR = 3  # an answer that comes sooner needs no progress message, and Slack wants edits this far apart


class Stopped(Exception):
    """Someone said "stop"."""


async def consult(desk: Desk, team: Team, asking: Asking, job: Job, turn: Turn) -> Answer:
    steps: list[str] = []
    turn.on_tool, turn.evidence, turn.route = steps.append, job.evidence, job.route
    thread, progress, shown, drawn = job.thread, "", -1, time.monotonic()
    work = asyncio.create_task(team.consult(turn, thread.channel, thread.ts, f"{asking.person}: {job.text}"))
    try:
        while not (await asyncio.wait([work], timeout=0.5))[0]:
            # From the database, since "stop" may have reached another replica.
            if await desk.memory.stopped(thread) >= job.received:
                raise Stopped
            if len(steps) != shown and time.monotonic() - drawn >= _QUIET_FOR:
                shown, drawn = len(steps), time.monotonic()
                message = Message("Looking…", [Small(" · ".join(["Looking… say “stop” to cancel", *steps[-4:]]))])
                with suppress(Refusal):
                    if progress:
                        await desk.chat.edit_if_idle(thread.channel, progress, message)
                    else:
                        progress = await desk.chat.post(thread, message)
        return work.result()
    finally:
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)
        if progress:
            with suppress(Refusal):
                await desk.chat.delete(thread.channel, progress)
