"""Calls to Slack's Web API: within its rate limits, and patient with its bad moments."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
import structlog
from aiolimiter import AsyncLimiter
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient

from agents.errors import Refusal

# Calls a minute, a little under each method's tier. chat.postMessage is limited by channel instead.
_PER_MINUTE = {
    "chat.update": 48,
    "chat.delete": 48,
    "conversations.replies": 48,
    "conversations.info": 48,
    "usergroups.users.list": 19,
}
_BURST = 4
_PASSING = ("ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")
_NEXT_STEPS = {
    "invalid_auth": "Copy the token again from the app's settings.",
    "not_authed": "Copy the token again from the app's settings.",
    "token_revoked": "Reinstall the app, and use its new token.",
    "account_inactive": "Reinstall the app, and use its new token.",
    "not_in_channel": "Invite me to the channel.",
    "channel_not_found": "Check the channel's id, and invite me to it.",
    "missing_scope": "Update the app from `firstfive manifest` and reinstall it.",
}
log = structlog.get_logger()


class SlackRefused(Refusal):
    def __init__(self, method: str, code: str) -> None:
        super().__init__(f"Slack refused {method} ({code}). {_NEXT_STEPS.get(code, 'Try again.')}")
        self.code = code


def _refused(method: str, code: str) -> SlackRefused:
    if method.startswith(("chat.", "files.")):  # when we cannot post, the log is the only place to say so
        log.warning("Slack refused a message", method=method, code=code)
    return SlackRefused(method, code)


class Api:
    def __init__(self, token: str, replicas: Callable[[], int] = lambda: 1) -> None:
        self.session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=20))
        url = os.environ.get("SLACK_API_URL") or AsyncWebClient.BASE_URL
        self.client = AsyncWebClient(token, base_url=url.rstrip("/") + "/", session=self.session, retry_handlers=[])
        self._replicas = replicas
        self._limiters: dict[str, AsyncLimiter] = {}
        self._closed_until: defaultdict[str, float] = defaultdict(float)

    def _limiter(self, lane: str) -> AsyncLimiter:
        if lane not in self._limiters:
            posting = lane.startswith("chat.postMessage")
            self._limiters[lane] = (
                AsyncLimiter(_BURST, _BURST) if posting else AsyncLimiter(_PER_MINUTE.get(lane, 95), 60)
            )
        return self._limiters[lane]

    def is_idle(self, method: str) -> bool:
        """True while half of the method's budget is left, which is kept for what matters."""
        limiter = self._limiter(method)
        return limiter.has_capacity(limiter.max_rate / 2) and self._closed_until[method] < time.monotonic()

    async def call(self, method: str, *, patience: float = 600, **arguments: Any) -> Any:
        send = getattr(self.client, method.replace(".", "_"))
        lane = f"{method} {arguments['channel']}" if method == "chat.postMessage" else method
        return await self.persist(method, lane, lambda: send(**arguments), patience)

    async def persist(self, method: str, lane: str, send: Callable[[], Awaitable[Any]], patience: float) -> Any:
        deadline, pause, limiter = time.monotonic() + patience, 0.25, self._limiter(lane)
        while True:
            # Slack counts all replicas together, so each takes its share.
            await limiter.acquire(min(max(1, self._replicas()), limiter.max_rate))
            await asyncio.sleep(max(0, self._closed_until[lane] - time.monotonic()))
            try:
                return await send()
            except SlackApiError as error:
                response = error.response
                status = getattr(response, "status_code", None) or getattr(response, "status", 500)
                data = getattr(response, "data", None)
                code = (data.get("error") if isinstance(data, dict) else None) or f"HTTP {status}"
                if status == 429:
                    self._closed_until[lane] = time.monotonic() + float(response.headers.get("Retry-After", 1))
                elif status < 500 and code not in _PASSING:
                    raise _refused(method, code) from None
            except (aiohttp.ClientError, TimeoutError, SlackRequestError):
                code = "no answer"
            if max(time.monotonic() + pause, self._closed_until[lane]) > deadline:
                raise _refused(method, code)
            await asyncio.sleep(pause)
            pause = min(pause * 2, 10)

    async def aclose(self) -> None:
        await self.session.close()
