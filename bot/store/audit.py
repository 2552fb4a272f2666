"""The audit trail: append-only, each row's hash covering the row before."""

import hashlib
import json
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, and_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from agents.cluster.scope import Scope
from agents.errors import Refusal
from bot.store.database import Database, storable
from bot.store.tables import audit, audit_head, audit_places

SHORT_HASH = 10
_BATCH = 2000


@dataclass(frozen=True, kw_only=True)
class Entry:
    id: int = 0
    at: str = ""
    event: str
    cluster: str
    namespace: str
    target: str = ""
    plan: str = ""
    title: str = ""
    actor_id: str = ""
    actor_name: str = ""
    requester: str = ""
    approvers: str = ""
    channel: str = ""
    thread: str = ""
    diff: str = ""
    detail: str = ""
    hash: str = ""

    def chained_to(self, previous: str) -> str:
        fields = {name: value for name, value in vars(self).items() if name != "hash"}
        return hashlib.sha256(json.dumps([previous, fields], sort_keys=True).encode()).hexdigest()

    def seen_within(self, scope: Scope) -> "Entry":
        """A drain is about a node, but names the pods of any namespace."""
        if self.namespace or all(map(scope.allows, re.findall(r"^- Pod ([^/]+)/", self.diff, re.M))):
            return self
        return replace(self, diff="(It names pods outside this channel's namespaces.)", detail="")

    @property
    def anchor(self) -> str:
        return f"{self.id}:{self.hash[:SHORT_HASH]}"


@dataclass(frozen=True)
class Filter:
    scope: Scope
    clusters: Sequence[str] = ()  # none means all
    namespace: str = ""
    user: str = ""
    since: str = ""
    until: str = ""
    before: int = 0


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _parsed_anchor(text: str) -> tuple[int, str]:
    text = text.strip("`*.# ").lower()
    if not (match := re.fullmatch(r"(?:(?:(?:audit|entry) #?)?([0-9]{1,18})(?::([0-9a-f]{10,64}))?)?", text)):
        raise Refusal(
            f"“{text[:40]}” is not a card's code, such as 12:9f86d08188. Say only “verify” for the whole trail."
        )
    return int(match[1] or 0), match[2] or ""


class Trail:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def append(self, transaction: AsyncConnection, entry: Entry) -> Entry:
        """Within `Database.exclusive`, so that the entry and what it records stand or fall together."""
        head = (await transaction.execute(select(audit_head))).one()
        texts = {name: storable(value) for name, value in vars(entry).items() if isinstance(value, str)}
        # Time never runs backwards in the trail, even if a replica's clock does, so a time filter is an id range.
        entry = Entry(**texts | {"id": head.id + 1, "at": max(stamp(datetime.now(UTC)), head.at)})  # type: ignore[arg-type]
        entry = replace(entry, hash=entry.chained_to(head.hash))
        await transaction.execute(audit.insert(), asdict(entry))
        await transaction.execute(audit_head.update(), {"id": entry.id, "at": entry.at, "hash": entry.hash})
        place = {"cluster": entry.cluster, "namespace": entry.namespace}
        await transaction.execute(self._database.insert(audit_places).on_conflict_do_nothing(), place)
        return entry

    async def record(self, entry: Entry) -> Entry:
        async with self._database.exclusive() as transaction:
            return await self.append(transaction, entry)

    async def page(self, wanted: Filter, size: int) -> list[Entry]:
        """Newest first."""
        async with self._database.engine.connect() as connection:
            places = (await connection.execute(select(audit_places))).all()
            seen: dict[str, list[str]] = {}
            for cluster, namespace in places:
                asked = cluster in (wanted.clusters or [cluster]) and wanted.namespace in ("", namespace)
                if asked and wanted.scope.allows(namespace):
                    seen.setdefault(cluster, []).append(namespace)
            terms: list[ColumnElement[bool]] = [audit.c.id < wanted.before] if wanted.before else []
            for moment, side in ((wanted.since, "since"), (wanted.until, "until")):
                first = select(audit.c.id).where(audit.c.at >= moment).order_by(audit.c.at, audit.c.id).limit(1)
                edge = await connection.scalar(first) if moment else None
                if edge is not None:
                    terms.append(audit.c.id >= edge if side == "since" else audit.c.id < edge)
                elif moment and side == "since":
                    return []
            if wanted.user:
                by_id = wanted.user[0] in "UW" and wanted.user.isupper()
                terms.append(audit.c.actor_id == wanted.user if by_id else audit.c.actor_name == wanted.user.lower())
            ids: list[int] = []
            # Ids first, a cluster at a time: each such query is answered from one index alone.
            for cluster, namespaces in seen.items():
                here = and_(audit.c.cluster == cluster, audit.c.namespace.in_(namespaces))
                ids += await connection.scalars(
                    select(audit.c.id).where(here, *terms).order_by(audit.c.id.desc()).limit(size)
                )
            rows = select(audit).where(audit.c.id.in_(sorted(ids)[-size:])).order_by(audit.c.id.desc())
            return [Entry(**row).seen_within(wanted.scope) for row in (await connection.execute(rows)).mappings()]

    async def about(self, plans: Sequence[str]) -> list[Entry]:
        async with self._database.engine.connect() as connection:
            rows = await connection.execute(select(audit).where(audit.c.plan.in_(plans)).order_by(audit.c.id))
            return [Entry(**row) for row in rows.mappings()]

    async def everything(self, wanted: Filter) -> AsyncIterator[Entry]:
        while entries := await self.page(wanted, _BATCH):
            for entry in entries:
                yield entry
            wanted = replace(wanted, before=entries[-1].id)

    async def verify(self, anchor: str = "") -> tuple[bool, str]:
        """Checks the chain. `anchor` is an entry's number, or a card's "id:hash", which no rewrite can reproduce."""
        number, digest = _parsed_anchor(anchor)
        async with self._database.engine.connect() as connection:
            head = (await connection.execute(select(audit_head))).first()
        if head is None:
            return False, "The record of where the trail ends has been removed."
        last, previous, anchored = 0, "", not digest
        while True:
            async with self._database.engine.connect() as connection:
                batch = select(audit).where(audit.c.id > last).order_by(audit.c.id).limit(_BATCH)
                entries = [Entry(**row) for row in (await connection.execute(batch)).mappings()]
            if not entries:
                break
            for entry in entries:
                if entry.id != last + 1:
                    return False, f"Entry {last + 1} has been removed."
                if entry.hash != entry.chained_to(previous) or (entry.id == head.id and entry.hash != head.hash):
                    return False, f"Entry {entry.id} has been altered."
                last, previous = entry.id, entry.hash
                anchored = anchored or (entry.id == number and entry.hash.startswith(digest))
        if last < head.id:
            return False, f"Entry {last + 1} has been removed."
        if not anchored:
            why = "Unless that is mistyped, it was rewritten or restored from before."
            return False, f"The chain is consistent, but has no entry {number}:{digest}. {why}"
        said = f"The trail is intact: {last} entries, ending at {last}:{previous[:SHORT_HASH]}."
        if digest:
            said += f" It holds {number}:{digest}."
        elif number > last:
            said += f" There is no entry {number} yet."
        elif number:
            said += (
                f" It has an entry {number}; to tie that to a card, give the card's whole code, as in 12:9f86d08188."
            )
        return True, said
