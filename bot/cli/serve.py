"""`firstfive serve`: the bot's sockets and its HTTP endpoints."""

import asyncio
import gc
import hmac
import logging
import os
import signal
from contextlib import AsyncExitStack

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import ValidationError
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler

from agents.errors import Refusal
from agents.options import explain
from bot import observability
from bot.cli.wiring import Bot, Tokens, running
from bot.settings import Settings
from bot.watch.alertmanager import Notification

_SOCKETS = 2  # Slack recycles connections, and the client closes one before it opens the next
_LARGEST_REQUEST = 4 * 2**20
log = structlog.get_logger()


def _endpoints(bot: Bot, tokens: Tokens, sockets: list[AsyncSocketModeHandler]) -> web.Application:
    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        if problem := await bot.storage.check():
            return web.Response(status=503, text=f"{problem}\n")
        if tokens.app and not any([await each.client.is_connected() for each in sockets]):
            return web.Response(status=503, text="not connected to Slack\n")
        return web.Response(text="ok\n")

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def events(request: web.Request) -> web.Response:
        try:
            return await to_aiohttp_response(await bot.slack.async_dispatch(await to_bolt_request(request)))
        except (ValueError, TypeError, AttributeError, RecursionError):  # Bolt parses before it checks the signature
            return web.Response(status=400, text="That is not a request from Slack.\n")

    async def alerts(request: web.Request) -> web.Response:
        token, given = os.environ.get("FIRSTFIVE_ALERT_TOKEN", "").strip(), request.headers.get("Authorization", "")
        if not (token and hmac.compare_digest(given.encode(errors="replace"), f"Bearer {token}".encode())):
            return web.Response(status=401, text="Send FIRSTFIVE_ALERT_TOKEN as a bearer token.\n")
        try:
            dropped = await bot.alerts.receive(
                request.query.get("cluster", ""), Notification.model_validate_json(await request.read())
            )
        except (ValidationError, Refusal) as error:
            return web.Response(status=400, text=f"{explain(error) if isinstance(error, ValidationError) else error}\n")
        if dropped:
            log.warning("alerts have no channel; add their namespace under watch", alerts=dropped)
        return web.Response(text="ok\n")

    app = web.Application(client_max_size=_LARGEST_REQUEST)
    app.add_routes(
        [
            web.get("/healthz", alive),
            web.get("/readyz", ready),
            web.get("/metrics", metrics),
            web.post("/alerts", alerts),
        ]
    )
    if not tokens.app:
        app.add_routes([web.post("/slack/events", events)])
    return app


async def run(
    settings: Settings, host: str, port: int, stopping: asyncio.Event | None = None, level: int = logging.INFO
) -> None:
    tokens = Tokens.from_environment()
    observability.log_as_json(level)
    observability.trace_if_configured()
    if not stopping:
        stopping = asyncio.Event()
        for each in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(each, stopping.set)
    async with running(settings, tokens) as bot, AsyncExitStack() as stack:
        sockets: list[AsyncSocketModeHandler] = []
        server = web.AppRunner(_endpoints(bot, tokens, sockets), access_log=None, shutdown_timeout=5)
        await server.setup()
        stack.push_async_callback(server.cleanup)
        try:
            await web.TCPSite(server, host, port).start()
        except OSError as error:
            raise Refusal(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another with --port.") from None
        for _ in range(_SOCKETS if tokens.app else 0):
            # Asked for here, because the client would retry a bad token forever.
            opened = await bot.api.call("apps.connections.open", app_token=tokens.app, patience=60)
            socket = AsyncSocketModeHandler(bot.slack, tokens.app, ping_interval=5)
            socket.client.wss_uri = opened["url"]
            stack.push_async_callback(socket.close_async)
            await socket.connect_async()  # type: ignore[no-untyped-call]
            sockets.append(socket)
        gc.freeze()  # what start-up made lives for ever, so spare the collector from walking it during a turn
        gc.set_threshold(2000, 10, 100)  # with 200 turns in flight, a full collection holds up acks for 250 ms
        log.info("ready", mode="Socket Mode" if tokens.app else "HTTP", port=port)
        await stopping.wait()
        log.info("draining")
