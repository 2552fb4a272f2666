"""Keeps work on large inputs off the event loop, where it would hold up Slack's acks."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_LARGE = 64 * 1024  # below this, handing over to a thread costs more than the work


async def off_loop_if_large(size: int, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if size > _LARGE else work()
