"""Builds the bot from its parts, and takes it down again in the reverse order."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from slack_bolt.async_app import AsyncApp

from agents.errors import Refusal
from agents.team.choice import chosen_models
from agents.tools.runbooks import Runbooks
from bot import observability
from bot.background import Background
from bot.changes.approval import Approvals
from bot.changes.authority import Authority
from bot.changes.follower import Follower
from bot.changes.ledger import Ledger
from bot.changes.plan import Plan
from bot.changes.planning import Planner
from bot.changes.verification import Verifier
from bot.clusters import Clusters
from bot.incidents import notes
from bot.incidents.desk import Desk, Job
from bot.incidents.memory import DailySpending, Memory
from bot.incidents.turns import Turns
from bot.settings import Settings
from bot.slack.api import Api
from bot.slack.buttons import Clicks
from bot.slack.cards import Cards
from bot.slack.directory import Directory
from bot.slack.listeners import Intake, bolt_app
from bot.slack.outbox import Outbox
from bot.store.database import Database
from bot.store.health import StorageHealth
from bot.store.jobs import Jobs
from bot.watch.alertmanager import Receiver
from bot.watch.alerts import Alerter
from bot.watch.platform import Platform
from bot.watch.status import Status
from bot.watch.storage import StorageAlarm

DRAIN_FOR = 20
_KEEP_JOBS = 2 * 86400  # Slack retries an event for up to a day, and a stored job is what makes a retry harmless


@dataclass(frozen=True)
class Tokens:
    bot: str
    app: str
    signing_secret: str

    @classmethod
    def from_environment(cls) -> "Tokens":
        tokens = cls(
            *(os.environ.get(f"SLACK_{name}", "").strip() for name in ("BOT_TOKEN", "APP_TOKEN", "SIGNING_SECRET"))
        )
        if not (tokens.bot.startswith("xoxb-") and tokens.bot.isascii() and tokens.bot.isprintable()):
            raise Refusal(
                "SLACK_BOT_TOKEN must be the app's bot token, which starts with xoxb-. It is under OAuth & Permissions."
            )
        if tokens.app and not (tokens.app.startswith("xapp-") and tokens.app.isascii() and tokens.app.isprintable()):
            raise Refusal(
                "SLACK_APP_TOKEN must be an app-level token, which starts with xapp-. It is under Basic Information."
            )
        if not (tokens.app or tokens.signing_secret):
            raise Refusal("Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for signed HTTP.")
        return tokens


@dataclass(frozen=True)
class Bot:
    slack: AsyncApp
    api: Api
    storage: StorageHealth
    alerts: Receiver


@asynccontextmanager
async def running(settings: Settings, tokens: Tokens) -> AsyncIterator[Bot]:
    async with AsyncExitStack() as stack:
        models, _ = chosen_models(settings), notes.template(settings.note_template)
        clusters = await stack.enter_async_context(aclosing(Clusters(settings)))
        settings = settings.with_default_cluster(clusters.default.name)
        database = await stack.enter_async_context(aclosing(Database.from_environment()))
        jobs, memory, ledger, background = Jobs(database), Memory(database), Ledger(database), Background()
        api = await stack.enter_async_context(aclosing(Api(tokens.bot, lambda: jobs.peers)))
        outbox, directory, team = Outbox(api), Directory(api), None
        await directory.introduce()
        if models:
            from agents.team.consulting import Team

            team = await stack.enter_async_context(aclosing(Team(models, settings, memory.sessions)))

        async def tell_session(plan: Plan) -> None:
            if plan.state not in ("pending", "approved", "executing"):
                now = time.time()
                await desk.enqueue(Job(thread=plan.origin.thread, ts=f"{now:.6f}", received=now, note=plan.story))

        def changed(plan: Plan) -> None:
            observability.PLANS.labels(plan.state).inc()
            follower.changed(plan)

        planner, authority = Planner(settings, clusters, ledger), Authority(settings, clusters, directory)
        approvals, runbooks = Approvals(ledger, planner, authority), Runbooks(settings.runbooks, settings.runbooks_url)
        verifier = Verifier(settings.changes, clusters, ledger, planner)
        follower = Follower(ledger, verifier, approvals.resume, Cards(outbox, tell_session), background)
        ledger.on_change = changed
        desk = Desk(
            settings, clusters, outbox, directory, memory, jobs, ledger, planner, authority, runbooks,
            DailySpending(database), team, follower.show, Status(settings, database),
        )  # fmt: skip
        storage = StorageHealth(database)
        turns, alerter = Turns(desk), Alerter(database, desk, background)
        intake = Intake(desk, outbox, background, storage)
        platform = Platform(settings, clusters, database, alerter, jobs.replica)

        async def tend() -> None:
            await jobs.tend()
            observability.QUEUE_DEPTH.set(jobs.depth)

        async def forget() -> None:
            if await database.hold("retention", jobs.replica, 3000):
                await jobs.forget(datetime.fromtimestamp(time.time() - _KEEP_JOBS, UTC).isoformat())
                await memory.forget(time.time() - settings.retention)
                await alerter.forget(time.time() - settings.retention)

        await asyncio.to_thread(runbooks.refresh)
        stack.push_async_callback(background.stop, 5)
        async with database.starting():
            await memory.sessions.prepare_tables()
            await jobs.start(turns.reply, turns.remember)
        stack.push_async_callback((draining := Background()).stop, 0)
        stack.push_async_callback(jobs.stop, DRAIN_FOR)
        stack.push_async_callback(background.stop, DRAIN_FOR)
        stack.callback(draining.every, 4, jobs.beat)  # or a peer would take over the turns that we are finishing
        background.every(0.5, follower.sweep)
        background.every(4, tend)
        background.every(4, StorageAlarm(settings, storage, outbox).check)
        background.every(3600, forget)
        background.every(3, lambda: asyncio.to_thread(runbooks.refresh))
        if settings.watch or settings.operator:
            stack.push_async_callback(platform.aclose)
            background.every(4, platform.lead)
        clicks = Clicks(desk, approvals, intake.submit, alerter.click)
        yield Bot(
            bolt_app(api, directory, tokens.signing_secret, intake, clicks, background),
            api,
            storage,
            Receiver(settings, clusters, alerter),
        )
