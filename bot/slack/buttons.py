"""Clicks. Each is acked at once and handled in the background, so that none waits behind a model."""

import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import structlog

from agents.cluster.objects import Ref
from agents.errors import Refusal
from bot.changes.approval import Approvals
from bot.changes.plan import Origin, Person, Thread
from bot.incidents import commands
from bot.incidents.desk import Desk, Job
from bot.messages import plain
from bot.observability import working_on

log = structlog.get_logger()


@dataclass(frozen=True)
class Clicks:
    desk: Desk
    approvals: Approvals
    submit: Callable[[Job], Awaitable[None]]
    on_alert: Callable[[str, Thread, Person], Awaitable[None]]

    async def handle(self, body: dict[str, Any]) -> None:
        action, user, container = body["actions"][0], body["user"]["id"], body["container"]
        name, value = action["action_id"].partition(":")[0], str(action.get("value", ""))
        thread = Thread(body["channel"]["id"], container.get("thread_ts") or container["message_ts"])
        person = Person(id=user, name=str(body["user"].get("username", "unknown")).lower())
        with working_on("click", thread=str(thread), plan=value[:16] if name in ("approve", "reject", "undo") else ""):
            try:
                person = await self.desk.workspace.member(user, fresh=True)
                await self.desk.channel(thread.channel)
                await self._act(name, value, thread, person, action["action_ts"])
                return
            except Refusal as refusal:
                said = str(refusal)
                if name in ("approve", "reject"):
                    await self.approvals.refused(value, person, said)
            except Exception as error:
                log.exception("a click failed")
                said = (
                    f"Something went wrong on my side ({type(error).__name__}). The card shows what has happened; "
                    "if it still has its buttons, click again."
                )
            # Private, and never through response_url, which would replace the card.
            with suppress(Refusal):
                await self.desk.chat.whisper(thread, user, plain(said), in_thread="thread_ts" in container)

    async def _act(self, name: str, value: str, thread: Thread, person: Person, ts: str) -> None:
        match name:
            case "approve":
                await self.approvals.approve(thread.channel, value, person)
            case "reject":
                await self.approvals.reject(thread.channel, value, person)
            case "undo":
                done = await self.approvals.plan_in(thread.channel, value)
                origin = Origin(
                    cluster=done.origin.cluster,
                    thread=done.origin.thread,
                    requester=person,
                    reason=f"Undo “{done.title}”",
                )
                await self.desk.offer(origin.thread, self.desk.planner.undo(done, origin))
            case "pick":
                text, cluster, *ref = map(str, json.loads(value))
                await self.submit(
                    Job(
                        thread=thread,
                        ts=ts,
                        received=time.time(),
                        user=person.id,
                        text=commands.redacted(text),
                        pick=(cluster, Ref(*ref)),
                    )
                )
            case "acknowledge" | "snooze":
                await self.on_alert(name, thread, person)
