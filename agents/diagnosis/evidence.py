"""What has been read from the cluster, and the loop that reads what the checks ask for.

A check is a pure function of the evidence. Asking for something not yet read gives "unknown" and notes the
wish. `gather` reads all the wishes in parallel and runs the checks again, until nothing more is asked. So
the checks alone decide what is read, and each step down the graph costs one round trip.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from agents.cluster.connection import TIMEOUT, ApiError
from agents.cluster.kinds import KINDS, Kind
from agents.cluster.logs import Digest
from agents.cluster.objects import Obj, dig, moment, name_of, namespace_of
from agents.cluster.queries import Discovery, Get, Logs, Query, Rows, Select
from agents.cluster.reader import Reader
from agents.cluster.scope import Scope
from agents.errors import Refusal

T = TypeVar("T")
_MOST_ROUNDS = 24
_UNKNOWN: Any = object()


class Found(list[Obj]):
    """The objects that were listed. Being empty proves nothing unless the list was `known`."""

    known = True

    @property
    def none(self) -> bool:
        return self.known and not self


def _kind(kind: str | Kind) -> Kind:
    return KINDS[kind] if isinstance(kind, str) else kind


@dataclass
class Evidence:
    scope: Scope
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    answers: dict[Query, Any] = field(default_factory=dict)
    failures: dict[Query, str] = field(default_factory=dict)
    wanted: set[Query] = field(default_factory=set)
    unchecked: dict[str, str] = field(default_factory=dict)

    def _ask(self, query: Query) -> Any:
        if query in self.answers:
            return self.answers[query]
        if query in self.failures:
            self.unchecked[str(query)] = self.failures[query]
        else:
            self.wanted.add(query)
        return _UNKNOWN

    def get(self, kind: str | Kind, namespace: str, name: str) -> Obj | None:
        answer = self._ask(Get(_kind(kind), namespace, name))
        return None if answer is _UNKNOWN else answer

    def absent(self, kind: str | Kind, namespace: str, name: str) -> bool:
        return self._ask(Get(_kind(kind), namespace, name)) is None

    def found(self, query: Select | Rows | Discovery) -> Found:
        answer = self._ask(query)
        found = Found([] if answer is _UNKNOWN else answer)
        found.known = answer is not _UNKNOWN
        if isinstance(query, Select) and 0 < query.limit <= len(found):
            self.unchecked[str(query)] = f"only the first {query.limit} were read"
        return found

    def select(self, kind: str | Kind, namespace: str = "", labels: str = "", fields: str = "") -> Found:
        return self.found(Select(_kind(kind), namespace, labels, fields))

    def rows(self, kind: str | Kind, namespace: str = "") -> Found:
        return self.found(Rows(_kind(kind), namespace))

    def names(self, kind: str | Kind, namespace: str = "") -> list[str]:
        return [row["Name"] for row in self.rows(kind, namespace)]

    def named(self, kind: str | Kind, namespace: str, name: str) -> list[Obj]:
        """With no namespace, every object of that name in scope."""
        if namespace or not _kind(kind).namespaced:
            return list(filter(None, [self.get(kind, namespace if _kind(kind).namespaced else "", name)]))
        return self.select(kind, fields=f"metadata.name={name}")

    def custom_kinds(self) -> list[Kind]:
        return [
            Kind(kind["name"], kind["api"], kind["plural"], kind["namespaced"], tuple(kind["short"]))
            for kind in self.found(Discovery())
        ]

    def events(self, obj: Obj, *reasons: str) -> list[Obj]:
        """Newest first. With no reason given, every warning."""
        events = self.select("Event", namespace_of(obj) or "default", fields=f"involvedObject.name={name_of(obj)}")
        chosen = [
            {"reason": "", "message": ""} | event  # whoever writes an event may leave out either
            for event in events
            if dig(event, "involvedObject.uid") == obj["metadata"]["uid"]
            and (event.get("reason") in reasons if reasons else event.get("type") == "Warning")
        ]
        return sorted(chosen, key=last_seen, reverse=True)

    def log(self, query: Logs) -> Digest | None:
        answer = self._ask(query)
        if answer is not _UNKNOWN and answer["cut"]:
            self.unchecked[str(query)] = "too large to read whole"
        return None if answer is _UNKNOWN else answer

    def objects_read(self) -> list[Obj]:
        found: list[Obj] = []
        for query, answer in self.answers.items():
            if isinstance(query, Select):
                found += answer
            elif isinstance(query, Get) and answer:
                found.append(answer)
        return found

    def namespaces_read(self) -> frozenset[str]:
        """Every namespace that a sentence made from this evidence could tell something about."""
        asked = {query.namespace for query in self.answers if not isinstance(query, Discovery)}
        seen = {name_of(obj) if obj["kind"] == "Namespace" else namespace_of(obj) for obj in self.objects_read()}
        return frozenset(asked | seen) - {""}

    def seconds_since(self, stamp: str | None) -> float:
        return (self.now - moment(stamp)).total_seconds()

    def age(self, obj: Obj) -> float:
        return self.seconds_since(dig(obj, "metadata.creationTimestamp"))


def first_seen(event: Obj) -> datetime:
    return moment(event.get("firstTimestamp") or event.get("eventTime"))


def last_seen(event: Obj) -> datetime:
    return moment(dig(event, "series.lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime"))


async def gather(reader: Reader, evidence: Evidence, judge: Callable[[Evidence], T]) -> T:
    """Run `judge` until it has read all that it asks for, or the time is up."""
    deadline = asyncio.get_running_loop().time() + TIMEOUT

    async def read(query: Query) -> None:
        try:
            async with asyncio.timeout_at(deadline):
                evidence.answers[query] = await reader.answer(query)
        except TimeoutError:
            evidence.failures[query] = f"timed out after {TIMEOUT} s"
        except Refusal as refusal:
            if isinstance(refusal, ApiError) and refusal.status in (0, 401) and not evidence.answers:
                raise  # the cluster is out of reach altogether
            evidence.failures[query] = str(refusal)

    for rounds_left in reversed(range(_MOST_ROUNDS)):
        evidence.wanted, evidence.unchecked = set(), {}
        result = judge(evidence)
        if not evidence.wanted:
            break
        if rounds_left == 1:
            evidence.failures |= dict.fromkeys(evidence.wanted, "too many steps away")
            continue
        # A log is redacted with the secrets learned from the pod's ConfigMaps, so those come first.
        settings = {query for query in evidence.wanted if isinstance(query, Get) and query.kind.name == "ConfigMap"}
        later = {query for query in evidence.wanted if settings and isinstance(query, Logs)}
        await asyncio.gather(*map(read, evidence.wanted - later))
        await asyncio.gather(*map(read, later))
    return result
