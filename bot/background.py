"""Tasks that outlive the call that starts them, with their failures logged and an end at shutdown."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import Context
from typing import Any

import structlog

log = structlog.get_logger()


class Background:
    def __init__(self) -> None:
        self._work: set[asyncio.Task[None]] = set()
        self._loops: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, object], **about: str) -> None:
        # An empty context, so that DBOS does not take the task for part of the job that started it.
        task = asyncio.create_task(_logged(work, about), context=Context())
        self._work.add(task)
        task.add_done_callback(self._work.discard)

    def every(self, seconds: float, work: Callable[[], Awaitable[object]]) -> None:
        async def loop() -> None:
            while True:
                await _logged(work(), {})
                await asyncio.sleep(seconds)

        self._loops.add(asyncio.create_task(loop(), context=Context()))

    async def stop(self, seconds: float) -> None:
        """Ends the loops at once, and gives other work this long to finish."""
        for task in self._loops:
            task.cancel()
        deadline = asyncio.get_running_loop().time() + seconds
        while self._work and (left := deadline - asyncio.get_running_loop().time()) > 0:
            await asyncio.wait(self._work, timeout=left)
        for task in self._work:
            task.cancel()
        await asyncio.gather(*self._loops, *self._work, return_exceptions=True)


async def _logged(work: Awaitable[object], about: dict[str, str]) -> None:
    with structlog.contextvars.bound_contextvars(**about):
        try:
            await work
        except Exception:
            log.exception("background work failed")
