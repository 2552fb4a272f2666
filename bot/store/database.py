"""The database: SQLite or PostgreSQL behind one engine, migrated at start."""

import asyncio
import os
import re
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Table, event, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from agents.cluster.redaction import redact
from agents.errors import Refusal
from bot.store.tables import leases

DEFAULT_URL = "sqlite:///firstfive.db"
_WRITERS, _STARTERS = 0x66660001, 0x66660002  # PostgreSQL advisory locks
_FORMS = "Set DATABASE_URL to sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME."


def storable(value: str) -> str:
    """PostgreSQL refuses NUL, and both refuse half a surrogate pair."""
    return value.replace("\0", "").encode(errors="replace").decode()


def _parsed(given: str) -> URL:
    after_user = given.partition("://")[2].partition(":")[2]
    # The password would end at its first @, and the rest of it would show in errors as the host's name.
    if re.sub(r"[?&]\w+=[^&]*$", "", after_user).count("@") > 1:
        raise Refusal("The password in DATABASE_URL holds an @. Write it as %40.")
    try:
        url = make_url(given.strip())
    except (ArgumentError, ValueError):
        raise Refusal(f"DATABASE_URL is not a URL. {_FORMS}") from None
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    raise Refusal(
        f"DATABASE_URL names {backend}{' with no file' * (backend == 'sqlite')}, which cannot be used. {_FORMS}"
    )


def make_private(file: Path) -> None:
    """SQLite gives its log the mode of the database, so that is set before the first connection."""
    if not file.exists():  # closing a file would drop the locks that SQLite holds on it in this process
        file.touch(0o600)
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError, PermissionError):  # only a file's owner can change its mode
            Path(f"{file}{suffix}").chmod(0o600)


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parsed(url)
        self.is_sqlite = self.url.drivername == "sqlite"
        options: dict[str, Any] = {"hide_parameters": True}
        if self.is_sqlite:
            # One connection: waiting in its queue is fair and quick, unlike SQLite's sleep-and-retry.
            url_for_async = self.url.set(drivername="sqlite+aiosqlite")
            self.engine = create_async_engine(url_for_async, pool_size=1, max_overflow=0, pool_timeout=120, **options)
            event.listen(self.engine.sync_engine, "connect", _prepare_sqlite)
        else:
            timeouts = {"connect_timeout": 5, "tcp_user_timeout": 15_000}
            self.engine = create_async_engine(
                self.url, pool_size=8, pool_pre_ping=True, connect_args=timeouts, **options
            )

    @classmethod
    def from_environment(cls) -> "Database":
        return cls(os.environ.get("DATABASE_URL") or DEFAULT_URL)

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that has `on_conflict_do_update`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    async def now(self, connection: AsyncConnection) -> float:
        """The one clock that all replicas share."""
        return (
            time.time() if self.is_sqlite else float(await connection.scalar(text("SELECT extract(epoch FROM now())")))
        )

    async def hold(self, name: str, holder: str, seconds: float) -> bool:
        """Takes or renews a lease. True while `holder` has it."""
        async with self.engine.begin() as connection:
            now = await self.now(connection)
            mine = {"holder": holder, "until": now + seconds}
            free = (leases.c.holder == holder) | (leases.c.until < now)
            take = (
                self.insert(leases)
                .values(name=name, **mine)
                .on_conflict_do_update(index_elements=["name"], set_=mine, where=free)
            )
            return await connection.scalar(take.returning(leases.c.holder)) is not None

    async def upsert(self, connection: AsyncConnection, table: Table, **row: Any) -> None:
        keys = [column.name for column in table.primary_key]
        await connection.execute(self.insert(table).values(row).on_conflict_do_update(index_elements=keys, set_=row))

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[AsyncConnection]:
        """A transaction that no other exclusive one overlaps, on any replica."""
        async with self.engine.begin() as connection:
            if self.is_sqlite:
                await connection.execute(text("BEGIN IMMEDIATE"))
            else:
                # A replica that freezes in here must not stop the others for long.
                await connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = '20s'"))
                await connection.execute(text(f"SELECT pg_advisory_xact_lock({_WRITERS})"))
            yield connection

    @asynccontextmanager
    async def starting(self) -> AsyncIterator[None]:
        """Migrates, and keeps other starting replicas out until the block ends: ADK's and DBOS's tables race too."""
        try:
            if self.is_sqlite:
                make_private(Path(self.url.database or ""))
                await self._migrate()
                await self.scrub()  # in case the last run ended between an erasure and its scrub
                yield
                return
            async with self.engine.begin() as lock:
                await lock.execute(text(f"SELECT pg_advisory_xact_lock({_STARTERS})"))
                await self._migrate()
            async with self.engine.connect() as idle:
                # Outside a transaction, because DBOS builds indexes concurrently and those wait for all transactions.
                lock = await idle.execution_options(isolation_level="AUTOCOMMIT")
                while not await lock.scalar(text(f"SELECT pg_try_advisory_lock({_STARTERS + 1})")):
                    await asyncio.sleep(0.2)
                try:
                    yield
                finally:
                    await lock.execute(text(f"SELECT pg_advisory_unlock({_STARTERS + 1})"))
        except (DBAPIError, sqlite3.Error, OSError) as error:
            raise self.unusable(error) from None

    async def scrub(self) -> None:
        """Empties SQLite's write-ahead log, which keeps earlier versions of a row after its values are erased."""
        if self.is_sqlite:
            async with self.engine.connect() as connection:
                await connection.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))

    def unusable(self, error: Exception) -> Refusal:
        why = redact(str(getattr(error, "orig", error)).splitlines()[0])
        return Refusal(f"Cannot use the database {self.url.set(query={})}: {why}. Check DATABASE_URL.")

    async def _migrate(self) -> None:
        def upgrade(connection: Connection) -> None:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
            command.upgrade(config, "head")

        try:
            async with self.exclusive() as connection:
                await connection.run_sync(upgrade)
        except CommandError:
            raise Refusal("The database was written by a newer firstfive. Upgrade, or restore a backup.") from None

    async def aclose(self) -> None:
        await self.engine.dispose()


def _prepare_sqlite(connection: Any, _: Any) -> None:
    cursor = connection.cursor()
    # secure_delete, so that an erased plan's raw values leave the file too.
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
