"""`firstfive demo`: the real bot, between a real cluster and the stand-in for Slack."""

import asyncio
import logging
import os
import signal
import tempfile
from contextlib import aclosing, suppress

from agents.cluster.connection import Connection
from agents.team.choice import chosen_models
from bot.cli import serve
from bot.demo.delivery import Slack
from bot.demo.page import APPROVER, CHANNEL, Page
from bot.demo.shop import broken_shop
from bot.demo.stage import Stage, stage
from bot.demo.workspace import BOT_USER
from bot.settings import Settings


def progress(text: str) -> None:
    print(f"· {text}", flush=True)


def _settings(where: Stage) -> Settings:
    return Settings.model_validate(
        {
            "clusters": {"demo": {"context": where.context}},
            "channels": {CHANNEL: {"namespaces": [where.namespace]}},
            "approvers": [{"users": [APPROVER], "namespaces": [where.namespace]}],
            "changes": {"stableFor": "10s"},
        }
    )


async def _show(where: Stage, folder: str) -> None:
    slack, settings, stopping = Slack(), _settings(where), asyncio.Event()
    page, models = Page(slack), chosen_models(settings)
    progress(f"Deploying a shop in namespace {where.namespace}, then breaking it")
    async with (
        aclosing(Connection(context=where.context)) as connection,
        broken_shop(connection, where.namespace, where.image),
        slack.serving(*page.routes()),
    ):
        alert = {"title": f"[FIRING:1] KubePodCrashLooping {where.namespace} cart", "text": "A pod is crash looping."}
        slack.add_message(CHANNEL, BOT_USER, "", username="Alertmanager", attachments=[alert])
        os.environ.update(slack.environment(), DATABASE_URL=f"sqlite:///{folder}/firstfive.db")
        progress(f"Starting the bot, with {models['diagnostics'] if models else 'no model'}")
        bot = asyncio.create_task(serve.run(settings, "127.0.0.1", 0, stopping, logging.WARNING))
        try:
            while not (slack.sockets or bot.done()):
                await asyncio.sleep(0.05)
            if not bot.done():
                print(f"\nOpen {slack.url}/#{page.token}\nCtrl-C stops the demo and removes everything.\n", flush=True)
            await asyncio.shield(bot)
        finally:
            progress("Cleaning up")
            stopping.set()
            await asyncio.wait([bot])


def run(context: str | None, image: str | None) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    for each in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda *_: signal.raise_signal(signal.SIGINT))
    with (
        suppress(KeyboardInterrupt),
        stage(context, image, progress) as where,
        tempfile.TemporaryDirectory(prefix="firstfive-") as folder,
    ):
        asyncio.run(_show(where, folder))
