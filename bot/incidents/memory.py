"""What outlives a turn: each thread's ADK session, what it is about, past incidents, and the day's spending."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from google.adk.events import Event, EventActions
from google.adk.sessions import DatabaseSessionService
from google.genai import types
from sqlalchemy import Row, select

from agents.cluster.objects import Ref
from agents.cluster.scope import Scope
from agents.diagnosis.findings import Finding
from agents.diagnosis.verdict import Diagnosis
from agents.team.session import APP, FINDINGS, RECENT
from agents.tools.runbooks import terms_of
from agents.tools.turn import Usage
from bot import observability
from bot.changes.plan import Thread
from bot.store.database import Database, storable
from bot.store.tables import incidents, plans, spending, threads

_SEARCHED = 5000


@dataclass(frozen=True)
class Topic:
    cluster: str = ""
    about: list[Ref] = field(default_factory=list)
    stopped: float = 0


@dataclass(frozen=True)
class Incident:
    thread: Thread
    at: datetime
    verdict: str
    subject: str
    code: str


def subject_of(ref: Ref, cluster: str) -> str:
    return f"{ref} on {cluster}"


def _incident(row: Row[*tuple[object, ...]]) -> Incident:
    return Incident(
        Thread(*row.thread.split(":")), datetime.fromtimestamp(row.at, UTC), row.verdict, row.subject, row.code
    )


def _may_be_shown(row: Row[*tuple[object, ...]], channel: str, scope: Scope) -> bool:
    if not scope.allows(row.namespace):
        return False
    if row.namespaces_read is None:  # it could name anything that its own channel saw
        return row.thread.startswith(f"{channel}:") or "*" in scope.namespaces
    return all(map(scope.allows, row.namespaces_read))


def _today() -> str:
    return datetime.now(UTC).date().isoformat()


class Memory:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.sessions = DatabaseSessionService(db_engine=database.engine)
        self._stops: dict[str, float] = {}
        self._stops_read = 0.0

    async def write(self, thread: Thread, key: str, text: str, findings: str = "") -> None:
        """Adds to the session, once for each key. Only a thread's turn may, or it would break one in flight."""
        where = {"app_name": APP, "user_id": thread.channel, "session_id": thread.ts}
        session = await self.sessions.get_session(**where, config=RECENT) or await self.sessions.create_session(**where)  # type: ignore[arg-type]
        if all(event.id != key for event in session.events):
            actions = EventActions(state_delta={FINDINGS: findings} if findings else {})
            await self.sessions.append_event(
                session,
                Event(id=key, invocation_id=key, author="user", content=types.UserContent(text), actions=actions),
            )

    async def findings(self, thread: Thread) -> str:
        session = await self.sessions.get_session(
            app_name=APP, user_id=thread.channel, session_id=thread.ts, config=RECENT
        )
        return str(session.state.get(FINDINGS, "")) if session else ""

    async def topic(self, thread: Thread) -> Topic:
        async with self._database.engine.connect() as connection:
            row = (await connection.execute(select(threads).filter_by(thread=str(thread)))).first()
        return Topic(row.cluster, [Ref(*each) for each in row.about], row.stopped) if row else Topic()

    async def stopped(self, thread: Thread) -> float:
        """When someone last said "stop" there, if lately. All running turns share one query."""
        if time.monotonic() - self._stops_read > 0.4:
            self._stops_read, lately = time.monotonic(), time.time() - 60
            recent = select(threads.c.thread, threads.c.stopped).where(
                threads.c.at > lately, threads.c.stopped > lately
            )
            async with self._database.engine.connect() as connection:
                self._stops = {row.thread: row.stopped for row in await connection.execute(recent)}
        return self._stops.get(str(thread), 0)

    async def touch(self, thread: Thread, **changes: object) -> None:
        row = {"at": time.time(), **changes}
        insert = self._database.insert(threads).values(
            {"thread": str(thread), "cluster": "", "about": [], "stopped": 0} | row
        )
        async with self._database.engine.begin() as connection:
            await connection.execute(insert.on_conflict_do_update(index_elements=["thread"], set_=row))

    async def focus(self, thread: Thread, cluster: str, about: Sequence[Ref]) -> None:
        await self.touch(thread, cluster=cluster, about=[[ref.kind, ref.namespace, ref.name] for ref in about])

    async def record(self, thread: Thread, cluster: str, diagnosis: Diagnosis) -> None:
        await self.focus(thread, cluster, diagnosis.about)
        for finding in diagnosis.findings[:1]:
            row = {
                "thread": str(thread),
                "subject": subject_of(finding.object, cluster),
                "cluster": cluster,
                "namespace": finding.object.namespace,
            }
            insert = self._database.insert(incidents).values(
                **row,
                code=finding.code,
                verdict=storable(finding.cause),
                at=time.time(),
                namespaces_read=sorted(diagnosis.namespaces_read),
            )
            async with self._database.engine.begin() as connection:
                await connection.execute(insert.on_conflict_do_nothing())

    async def incidents_in(self, thread: Thread) -> list[Incident]:
        async with self._database.engine.connect() as connection:
            return list(
                map(
                    _incident,
                    await connection.execute(select(incidents).filter_by(thread=str(thread)).order_by(incidents.c.at)),
                )
            )

    async def last_time(self, thread: Thread, cluster: str, finding: Finding) -> Incident | None:
        """The latest other thread with the same fault on the same object, preferring one whose fix was verified."""
        fixed = select(plans.c.id).where(plans.c.thread == incidents.c.thread, plans.c.state == "verified").exists()
        same = select(incidents).filter_by(subject=subject_of(finding.object, cluster), code=finding.code)
        # Within the hour and unfixed, it is this same incident, asked about again.
        earlier = same.where(incidents.c.thread != str(thread), fixed | (incidents.c.at < time.time() - 3600))
        async with self._database.engine.connect() as connection:
            row = (await connection.execute(earlier.order_by(incidents.c.at.desc()).limit(1))).first()
        return _incident(row) if row else None

    async def search(self, query: str, thread: Thread, clusters: Sequence[str], scope: Scope) -> list[Incident]:
        terms = [term.removesuffix("ed").removesuffix("ing") for term in terms_of(query)]
        recent = select(incidents).where(incidents.c.cluster.in_(clusters), incidents.c.thread != str(thread))
        async with self._database.engine.connect() as connection:
            rows = (await connection.execute(recent.order_by(incidents.c.at.desc()).limit(_SEARCHED))).all()
        scored = [
            (sum(term in f"{row.subject} {row.code} {row.verdict}".lower() for term in terms), row)
            for row in rows
            if _may_be_shown(row, thread.channel, scope)
        ]
        best = sorted((each for each in scored if each[0] and each[0] >= len(terms) / 2), key=lambda each: -each[0])
        return [_incident(row) for _, row in best[:3]]

    async def forget(self, before: float) -> None:
        """Threads that have been quiet since then. The audit trail keeps their changes."""
        async with self._database.engine.connect() as connection:
            old = list(await connection.scalars(select(threads.c.thread).where(threads.c.at < before).limit(5000)))
        for key in old:
            thread = Thread(*key.split(":"))
            await self.sessions.delete_session(app_name=APP, user_id=thread.channel, session_id=thread.ts)
            async with self._database.engine.begin() as connection:
                await connection.execute(plans.delete().where(plans.c.thread == key, plans.c.due.is_(None)))
                for table in (incidents, threads):
                    await connection.execute(table.delete().filter_by(thread=key))


@dataclass(frozen=True)
class DailySpending:
    database: Database

    async def today(self) -> Usage:
        async with self.database.engine.connect() as connection:
            row = (await connection.execute(select(spending).filter_by(day=_today()))).first()
        return Usage(*row[1:]) if row else Usage()

    async def add(self, usage: Usage) -> None:
        observability.MODEL_CALLS.inc(usage.calls)
        observability.MODEL_TOKENS.labels("input").inc(usage.input_tokens)
        observability.MODEL_TOKENS.labels("output").inc(usage.output_tokens)
        observability.MODEL_COST.inc(usage.cost)
        more = {name: spending.c[name] + amount for name, amount in vars(usage).items()}
        insert = self.database.insert(spending).values(day=_today(), **vars(usage))
        async with self.database.engine.begin() as connection:
            await connection.execute(insert.on_conflict_do_update(index_elements=["day"], set_=more))
