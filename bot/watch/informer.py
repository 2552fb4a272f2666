"""One list-then-watch of one kind. It keeps only which objects look troubled, so 15,000 pods cost little."""

import asyncio
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus

import structlog

from agents.cluster.connection import ApiError, Connection
from agents.cluster.kinds import Kind
from agents.cluster.objects import Obj, Ref, ref_of

_WATCH_FOR = 50  # a quiet watch is renewed this often, which is how we know that it is alive
log = structlog.get_logger()


def _retry_delay(status: int) -> float:
    if status == HTTPStatus.GONE:  # our resourceVersion expired: list again at once
        return 0
    if status == HTTPStatus.FORBIDDEN:  # RBAC rarely changes within seconds
        return 30
    return 2


@dataclass(frozen=True)
class Sign:
    about: Ref  # the workload or node to diagnose
    seen_on: Ref
    until: float  # 0 when nothing is amiss
    only_if_known: bool = False  # idle things look like this too, so it counts only for what was serving or failing


class Informer:
    def __init__(
        self,
        connection: Connection,
        kind: Kind,
        namespace: str,
        look: Callable[[Obj, bool], Sign | None],
        touched: Callable[[Ref], None],
    ) -> None:
        self.kind, self.namespace = kind, namespace
        self._connection, self._look, self._touched = connection, look, touched
        self.troubled: dict[str, Sign] = {}
        self.problem = "starting"

    def _note(self, troubled: dict[str, Sign], obj: Obj, *, deleted: bool = False) -> None:
        uid, obj = obj["metadata"]["uid"], obj | {"kind": self.kind.name}
        try:
            sign = self._look(obj, deleted)
        except Exception:  # one odd object must not end the watch, so it goes to the diagnosis as it is
            log.exception("a watched object could not be judged")
            sign = Sign(ref_of(obj), ref_of(obj), math.inf)
        troubled.pop(uid, None)
        if sign:
            self._touched(sign.about)
            if sign.until > time.time() and not deleted:
                troubled[uid] = sign

    async def _list(self) -> str:
        troubled: dict[str, Sign] = {}
        async for page in self._connection.pages(self.kind.path(self.namespace)):
            for obj in page["items"] or []:
                self._note(troubled, obj)
        self.troubled = troubled
        return str(page["metadata"]["resourceVersion"])

    async def _watch(self, version: str) -> str:
        params = {
            "watch": "1",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_WATCH_FOR),
        }
        async with self._connection.open(self.kind.path(self.namespace), params, seconds=_WATCH_FOR + 10) as stream:
            self.problem = ""
            async for line in stream.content:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
                version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._note(self.troubled, event["object"], deleted=event["type"] == "DELETED")
        return version

    async def run(self) -> None:
        version, self.problem = "", "starting"
        while True:
            try:
                version = await self._watch(version or await self._list())
            except ApiError as error:
                # Whatever happened meanwhile is in a new list, be it after a 410 or an outage.
                version, self.problem = "", str(error)
                await asyncio.sleep(_retry_delay(error.status))
