"""The one module that knows DBOS: durable, de-duplicated jobs that run in order within a thread."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from pathlib import Path
from typing import Any, Literal

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer, Queue, SetEnqueueOptions, SetWorkflowID, error
from sqlalchemy import create_engine, select, text

from bot.store.database import Database, make_private
from bot.store.tables import replicas

# Commands have a lane of their own, so that they never wait behind a model.
Lane = Literal["turns", "commands"]
Payload = dict[str, Any]
Step = Callable[[Payload], Awaitable[Payload | None]]
LANES: tuple[Lane, ...] = ("turns", "commands")
_SILENT_FOR = 20
_steps: list[Step] = []
log = structlog.get_logger()


def _wake(lane: str) -> None:
    # The last job of a drain can end as DBOS stops. Waking only saves a poll, so nothing is lost.
    with suppress(error.DBOSException):
        DBOS.wake_queue(lane)


@DBOS.step(name="stage")
async def _stage(index: int, payload: Payload) -> Payload | None:
    return await _steps[index](payload)


@DBOS.workflow(name="job", max_recovery_attempts=50)
async def _job(lane: str, payload: Payload) -> None:
    """Each stage hands on a payload, or None to finish. After a crash, finished stages are not repeated."""
    try:
        carried: Payload | None = payload
        for index in range(len(_steps)):
            if carried is not None:
                carried = await _stage(index, carried)
    finally:
        asyncio.get_running_loop().call_later(0.02, _wake, lane)


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.replica = "local" if database.is_sqlite else uuid.uuid4().hex
        self._queues: dict[Lane, Queue] = {}
        self.depth = 0
        self.peers = 1

    async def start(self, *steps: Step) -> None:
        _steps[:] = steps
        url = self._database.url
        if self._database.is_sqlite:
            # A file of its own, so that storing a mention never waits for a session's write lock.
            url = url.set(database=f"{url.database}.jobs")
            make_private(Path(url.database or ""))
            with create_engine(url).connect() as connection:
                connection.execute(text("PRAGMA journal_mode=WAL"))
        await self.beat()
        DBOS(
            config={
                "name": "firstfive",
                "system_database_url": url.render_as_string(hide_password=False),
                "application_version": "1",  # never the release number: a change would strand queued jobs
                "executor_id": self.replica,
                "serializer": DBOSPortableJSONSerializer(),
                "enable_otlp": False,
                "log_level": "WARNING",
                "sys_db_pool_size": 10,
                "max_executor_threads": 32,
            }
        )
        DBOS.launch()
        for lane in LANES:
            self._queues[lane] = await DBOS.register_queue_async(
                lane,
                partition_concurrency=1,
                worker_concurrency=500,
                polling_interval_sec=0.5,
                on_conflict="always_update",
            )

    async def add(self, lane: Lane, thread: str, key: str, payload: Payload) -> None:
        """`key` starts with a Slack timestamp: it makes the job unique, and orders jobs stored in the same second."""

        def store() -> None:
            with SetWorkflowID(f"{thread}:{key}"), SetEnqueueOptions(queue_partition_key=thread):
                self._queues[lane].enqueue(_job, lane, payload)

        await asyncio.to_thread(Context().run, store)  # an empty context, since DBOS lets no job add another
        _wake(lane)

    async def has(self, thread: str, key: str) -> bool:
        return await DBOS.get_workflow_status_async(f"{thread}:{key}") is not None

    async def beat(self) -> list[str]:
        """Says that we are alive, and returns the replicas that are not."""
        async with self._database.engine.begin() as connection:
            now = await self._database.now(connection)
            await self._database.upsert(connection, replicas, id=self.replica, seen=now)
            await connection.execute(replicas.delete().where(replicas.c.seen < now - 7 * 86400))
            rows = (await connection.execute(select(replicas))).all()
        self.peers = sum(row.seen > now - _SILENT_FOR for row in rows)
        return [row.id for row in rows if row.seen <= now - _SILENT_FOR]

    async def tend(self) -> None:
        """Every few seconds: DBOS does not notice a dead replica by itself."""
        dead = await self.beat()
        waiting = await DBOS.list_workflows_async(status=["PENDING", "ENQUEUED"], load_input=False, load_output=False)
        self.depth = len(waiting)
        if stranded := {job.executor_id for job in waiting if job.status == "PENDING"}.intersection(dead):
            log.warning("taking over from dead replicas", replicas=sorted(map(str, stranded)))
            await DBOS.recover_workflows_async(list(map(str, stranded)))

    async def forget(self, before: str) -> None:
        while done := await DBOS.list_workflows_async(
            status=["SUCCESS", "ERROR", "CANCELLED"],
            completed_before=before,
            load_input=False,
            load_output=False,
            limit=500,
        ):
            await DBOS.delete_workflows_async([job.workflow_id for job in done])

    async def stop(self, seconds: int) -> None:
        """Finishes running jobs, and leaves queued ones to the next replica or start."""
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())  # DBOS put its own there, and ends it
        await asyncio.to_thread(DBOS.destroy, workflow_completion_timeout_sec=seconds)
