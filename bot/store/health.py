"""Whether the database can still store anything. A full disk answers every read, so only a write tells."""

import asyncio
import shutil
import time
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from bot.store.database import Database

_LEAST_FREE = 2**20
_PATIENCE = 3


class StorageHealth:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.problem = ""
        self.failing_since = 0.0

    def _is_disk_full(self) -> bool:
        # SQLite reuses the space of its log, so a small write can succeed when the next real one would not.
        if not self._database.is_sqlite:
            return False
        return shutil.disk_usage(Path(self._database.url.database or "").parent).free < _LEAST_FREE

    async def _probe(self) -> str:
        if self._is_disk_full():
            return "the disk that holds my database is full"
        try:
            async with asyncio.timeout(_PATIENCE):
                await self._database.hold("storage probe", "any replica", 0)
        except (SQLAlchemyError, TimeoutError):
            return "my database is not answering, or takes no writes"
        return ""

    async def check(self) -> str:
        """What is wrong, or nothing."""
        self.problem = await self._probe()
        self.failing_since = (self.failing_since or time.time()) if self.problem else 0
        return self.problem
