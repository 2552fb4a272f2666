"""Where Slack's events come in. Listeners are thin: store or hand on, then ack."""

import re
import time
from contextlib import suppress
from typing import Any

import structlog
from aiolimiter import AsyncLimiter
from cachetools import TTLCache
from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from agents.cluster.redaction import redact
from agents.errors import Refusal
from bot.background import Background
from bot.changes.plan import Thread
from bot.incidents import actions, commands
from bot.incidents.commands import Builtin
from bot.incidents.desk import Asking, Desk, Job
from bot.incidents.memory import Topic
from bot.incidents.turns import lane_for
from bot.messages import plain
from bot.observability import working_on
from bot.slack.api import Api
from bot.slack.buttons import Clicks
from bot.slack.directory import Directory
from bot.slack.incoming import as_typed
from bot.slack.outbox import Outbox
from bot.store.health import StorageHealth
from bot.store.jobs import Lane

log = structlog.get_logger()


class Intake:
    def __init__(self, desk: Desk, outbox: Outbox, background: Background, storage: StorageHealth) -> None:
        self._desk, self._outbox, self._background, self._limits = desk, outbox, background, desk.settings.limits
        self._rates: TTLCache[str, AsyncLimiter] = TTLCache(10_000, 600)
        self._storage = storage
        self._unstored: TTLCache[str, bool] = TTLCache(10_000, 3600)

    async def _too_much(self, user: str) -> str | None:
        rate = self._rates[user] = self._rates.get(user) or AsyncLimiter(self._limits.mentions_per_minute, 60)
        if not rate.has_capacity():
            return (
                f"That is more than {self._limits.mentions_per_minute} requests in a minute. "
                "Give me a moment, then ask again."
            )
        await rate.acquire()
        if self._desk.jobs.depth >= self._limits.queue_depth:
            return "I have too much queued to take this now. Ask again in a minute."
        return None

    async def submit(self, job: Job) -> None:
        command = commands.parse(job.text)
        urgent = isinstance(command, Builtin) and command.name in ("stop", "freeze")
        if urgent or not (refusal := await self._too_much(job.user)):
            await self._store(job, lane_for(command))
        elif not await self._desk.jobs.has(str(job.thread), job.ts):
            self._whisper(job, refusal)

    def _whisper(self, job: Job, text: str) -> None:
        self._background.start(
            self._outbox.whisper(job.thread, job.user, plain(text), in_thread=job.ts != job.thread.ts)
        )

    async def _store(self, job: Job, lane: Lane) -> None:
        """If that fails, the error makes Slack send the event again, and the person is told once."""
        if self._storage.problem:
            self._say_unstored(job, self._storage.problem)
        try:
            await self._desk.enqueue(job, lane)
        except Exception:
            self._say_unstored(job, await self._storage.check() or "my job queue takes no writes")
            raise

    def _say_unstored(self, job: Job, problem: str) -> None:
        if job.ts not in self._unstored:
            self._unstored[job.ts] = True
            self._whisper(job, f"I may not get to answer that: {problem}. Use kubectl, and tell whoever runs me.")

    async def mention(self, body: dict[str, Any], me: str) -> None:
        """Returns only once the mention is stored. Its message's ts is its key, so a retry or an edit adds nothing."""
        event, now = body["event"], time.time()
        # An edit to a message older than its stored job would be taken for a new one.
        if "user" not in event or event.get("bot_id") or (event.get("edited") and float(event["ts"]) < now - 86400):
            return
        thread, text = Thread(event["channel"], event.get("thread_ts") or event["ts"]), event.get("text", "")
        job = Job(
            thread=thread,
            ts=event["ts"],
            received=now,
            user=event["user"],
            shared=bool(body.get("is_ext_shared_channel")),
        )
        with working_on("mention", thread=str(thread)):
            try:
                if len(text) > (most := self._limits.message_characters):
                    raise Refusal(f"That is over {most} characters. Send the part that matters.")
                job = job.but(text=commands.redacted(as_typed(text, me)))
            except Refusal as refusal:
                job = job.but(refusal=str(refusal))
            await self.submit(job)

    async def audit(self, user: str, channel_id: str, text: str, url: str) -> None:
        desk = self._desk
        try:
            if refusal := await self._too_much(user):
                raise Refusal(refusal)
            person, channel = await desk.workspace.member(user), await desk.channel(channel_id)
            asking = Asking(person, Thread(channel_id, ""), channel, channel.clusters[0], Topic())
            message = await actions.audit(desk, asking, redact(as_typed(text[:1000])))
        except Refusal as error:
            message = plain(str(error))
        except Exception as error:
            log.exception("a slash command failed")
            message = plain(f"Something went wrong on my side ({type(error).__name__}). Try again.")
        with suppress(Refusal):
            await self._outbox.respond(url, message)


def bolt_app(
    api: Api, directory: Directory, signing_secret: str, intake: Intake, clicks: Clicks, background: Background
) -> AsyncApp:
    me = directory.me

    async def authorize() -> AuthorizeResult:
        return AuthorizeResult(
            enterprise_id=me.get("enterprise_id"),
            team_id=me["team_id"],
            bot_user_id=me["user_id"],
            bot_id=me["bot_id"],
            bot_token=api.client.token,
        )

    # With process_before_response, an event is acked only after its listener has returned.
    app = AsyncApp(client=api.client, authorize=authorize, signing_secret=signing_secret, process_before_response=True)

    @app.event("app_mention")
    async def mention(body: dict[str, Any]) -> None:
        await intake.mention(body, me["user_id"])

    @app.command("/k8s-audit")
    async def slash(ack: AsyncAck, body: dict[str, Any]) -> None:
        await ack()
        background.start(intake.audit(body["user_id"], body["channel_id"], body.get("text", ""), body["response_url"]))

    @app.action(re.compile(".*"))
    async def click(ack: AsyncAck, body: dict[str, Any]) -> None:
        await ack()
        if (action := body["actions"][0])["action_id"].startswith("audit:"):
            background.start(
                intake.audit(body["user"]["id"], body["channel"]["id"], action["value"], body["response_url"])
            )
        else:
            background.start(clicks.handle(body))

    @app.error
    async def unstored(error: Exception) -> BoltResponse:
        log.error("could not take a request, so Slack will send it again", exc_info=error)
        return BoltResponse(status=500)

    return app
