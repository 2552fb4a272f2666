"""The read-only client. It holds every read to a scope, never reads a Secret, and redacts what it returns."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from agents.cluster import logs
from agents.cluster.connection import ApiError, Connection
from agents.cluster.kinds import KINDS, Kind, checked, kind_called
from agents.cluster.objects import Obj, dig, labels_of, name_of, namespace_of
from agents.cluster.queries import Discovery, Get, Logs, Query, Rows, Select
from agents.cluster.redaction import Redactor
from agents.cluster.scope import Scope
from agents.cluster.threads import off_loop_if_large
from agents.errors import Refusal

TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
LOG_BYTES = 2 * 2**20
_MOST_PAGES = 20
_FAN_OUT = 6  # up to this many namespaces, asking each is cheaper than filtering the whole cluster


class Reader:
    """Made anew for each question, since it remembers the secrets it has seen."""

    def __init__(self, connection: Connection, scope: Scope, *, fresh: bool = False) -> None:
        self._connection = connection
        self.scope = scope
        self.redactor = Redactor()
        # Version 0 is answered from the API server's cache, at the same cost in a cluster of any size.
        self._version = {} if fresh else {"resourceVersion": "0"}
        self._namespaces: asyncio.Future[list[str]] | None = None

    @property
    def about(self) -> dict[str, Any]:
        return {"context": self._connection.context, "server": self.redactor.text(self._connection.server)}

    def permit(self, kind: Kind, namespace: str, name: str = "", *, as_evidence: bool = False) -> None:
        if kind.plural == "secrets" and not kind.group:
            raise Refusal("I never read Secrets. Ask about the workload that uses it instead.")
        if kind == KINDS["Namespace"]:
            namespace = name
        elif not kind.namespaced:
            if not (as_evidence or self.scope.cluster_wide):
                raise Refusal(f"{kind.plural} are cluster-wide. To see them here, give this channel clusterWide: true.")
            return
        if namespace and not self.scope.allows(namespace):
            raise Refusal(f"{checked(namespace)} is outside this channel's namespaces ({self.scope}).")

    def sees(self, kind: Kind, obj: Obj) -> bool:
        if kind == KINDS["Namespace"]:
            return self.scope.allows(name_of(obj))
        return not kind.namespaced or self.scope.allows(namespace_of(obj))

    async def answer(self, query: Query) -> Any:
        """For the checks, which may cite cluster-wide objects as evidence about a target in scope."""
        match query:
            case Get():
                return await self.get(query, as_evidence=True)
            case Select():
                return await self.select(query, as_evidence=True)
            case Rows(kind) if kind == KINDS["Namespace"]:
                return [{"Name": name} for name in await self.namespaces()]
            case Rows(kind, namespace):
                self.permit(kind, namespace, as_evidence=True)
                return await self._everywhere(kind, namespace, lambda place: self._rows(kind, place))
            case Logs():
                raw, cut = await self.log(query)
                return await asyncio.to_thread(logs.distil, raw, cut, self.redactor.text)
            case Discovery():
                return [vars(kind) for kind in await self.kinds() if kind.custom]

    async def get(self, query: Get, *, as_evidence: bool = False) -> Obj | None:
        self.permit(query.kind, query.namespace, query.name, as_evidence=as_evidence)
        if query.kind.namespaced:
            checked(query.namespace)
        try:
            raw = await self._connection.read(query.kind.path(query.namespace, checked(query.name)))
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        return await off_loop_if_large(len(raw), lambda: self.clean(query.kind, json.loads(raw)))

    async def select(self, query: Select, *, as_evidence: bool = False) -> list[Obj]:
        self.permit(query.kind, query.namespace, as_evidence=as_evidence)
        params = {"labelSelector": query.labels, "fieldSelector": query.fields}
        params |= {"limit": str(query.limit)} if query.limit else self._version

        async def within(namespace: str) -> list[Obj]:
            found, more = list[Obj](), dict[str, str]()
            for _ in range(_MOST_PAGES):  # a page of the whole cluster may hold nothing that is in scope
                raw = await self._connection.read(query.kind.path(namespace), params | more)
                objects, token = await off_loop_if_large(len(raw), partial(self._listed, query.kind, raw))
                found, more = found + objects, {"continue": token}
                if not token or len(found) >= query.limit:
                    return found
            raise Refusal(f"There are too many {query.kind.plural} to search. Name a namespace.")

        return await self._everywhere(query.kind, query.namespace, within)

    def _listed(self, kind: Kind, raw: bytes) -> tuple[list[Obj], str]:
        """The objects in scope, and the token of the next page."""
        listing = json.loads(raw)
        objects = [self.clean(kind, obj) for obj in listing["items"] or [] if self.sees(kind, obj)]
        return objects, listing["metadata"].get("continue", "")

    async def page(self, query: Select, name: str = "", token: str = "") -> Obj:
        """One page of what kubectl would print, with the rows out of scope removed."""
        self.permit(query.kind, query.namespace, name)
        params = {"labelSelector": query.labels, "fieldSelector": query.fields, "limit": "250", "continue": token}
        table: Obj = await self._connection.get(query.kind.path(query.namespace, name), {} if name else params, TABLE)
        table["rows"] = [
            {
                "namespace": namespace_of(row["object"]),
                "labels": labels_of(row["object"]),
                "cells": self.redactor.object(row["cells"]),
            }
            for row in table["rows"] or []
            if self.sees(query.kind, row["object"])
        ]
        return table

    async def _rows(self, kind: Kind, namespace: str) -> list[Obj]:
        table = await self._connection.get(kind.path(namespace), {"includeObject": "None", **self._version}, TABLE)
        columns = [column["name"] for column in table["columnDefinitions"]]
        wanted = [i for i, column in enumerate(table["columnDefinitions"]) if not column["priority"]]
        return [{columns[i]: row["cells"][i] for i in wanted} for row in table["rows"] or []]

    async def _everywhere(self, kind: Kind, namespace: str, read: Callable[[str], Awaitable[list[Obj]]]) -> list[Obj]:
        async def each(namespaces: list[str]) -> list[Obj]:
            return [obj for found in await asyncio.gather(*map(read, namespaces)) for obj in found]

        try:
            if namespace or not kind.namespaced:
                return await read(namespace)
            if "*" not in self.scope.namespaces and len(await self.namespaces()) <= _FAN_OUT:
                return await each(await self.namespaces())
            try:
                return await read("")
            except ApiError as error:
                if error.status != 403 or len(await self.namespaces()) > 50:
                    raise
                return await each(await self.namespaces())  # the account has only namespaced roles
        except ApiError as error:
            if error.status == 404:  # the kind is not installed
                return []
            raise

    async def namespaces(self) -> list[str]:
        self._namespaces = self._namespaces or asyncio.ensure_future(self._list_namespaces())
        return await asyncio.shield(self._namespaces)

    async def _list_namespaces(self) -> list[str]:
        try:
            names = [row["Name"] for row in await self._rows(KINDS["Namespace"], "")]
        except ApiError as error:
            if error.status != 403 or len(self.scope.literal) < len(self.scope.namespaces):
                raise
            names = self.scope.literal
        return [name for name in names if self.scope.allows(name)]

    async def log(self, query: Logs) -> tuple[bytes, bool]:
        """Unredacted bytes, for `distil` and the logs tool, and whether the newest lines were out of reach."""
        self.permit(KINDS["Pod"], checked(query.namespace))
        params = {"container": query.container, "previous": str(query.previous).lower(), "limitBytes": str(LOG_BYTES)}
        params |= {"sinceSeconds": str(query.since)} if query.since else {}
        path, raw = KINDS["Pod"].path(query.namespace, checked(query.pod)) + "/log", b""
        # The byte limit drops the end of the tail, which is the part we want, so ask for fewer lines instead.
        for lines in (query.lines, query.lines // 20 + 1, 1):
            async with self._connection.open(path, params | {"tailLines": str(lines)}) as response:
                raw = await response.read()
            if len(raw) < LOG_BYTES:
                return raw, lines < query.lines
        return raw, True

    async def kinds(self) -> list[Kind]:
        documents = await asyncio.gather(*(self._connection.get(root, accept=_DISCOVERY) for root in ("/api", "/apis")))
        return [
            Kind(
                resource["responseKind"]["kind"],
                f"{dig(group, 'metadata.name', '')}/{version['version']}".lstrip("/"),
                resource["resource"],
                resource["scope"] == "Namespaced",
                tuple(resource.get("shortNames", ())),
            )
            for document in documents
            for group in document.get("items", [])
            for version in group["versions"][:1]
            for resource in version.get("resources", [])
            if "list" in resource["verbs"] and "responseKind" in resource
        ]

    async def kind(self, word: str) -> Kind:
        if found := kind_called(word) or kind_called(word, await self.kinds()):
            return found
        raise Refusal(f"This cluster has no kind called {word[:60]!r}. `api-resources` lists the kinds it has.")

    async def api_versions(self) -> list[str]:
        groups = (await self._connection.get("/apis"))["groups"]
        return sorted(["v1", *(version["groupVersion"] for group in groups for version in group["versions"])])

    async def version(self) -> str:
        return str((await self._connection.get("/version"))["gitVersion"])

    async def schemas(self, kind: Kind) -> Obj:
        return dict((await self._connection.get(f"/openapi/v3{kind.root}"))["components"]["schemas"])

    def clean(self, kind: Kind, obj: Obj) -> Obj:
        writes = obj["metadata"].pop("managedFields", [])
        if kind.name == "Node":
            obj.get("status", {}).pop("images", None)  # they tell what other teams run
        clean: Obj = {"apiVersion": kind.api, "kind": kind.name} | self.redactor.whole(obj, free_form=kind.custom)
        if kind.name == "ConfigMap":
            clean["metadata"]["managedFields"] = [
                {"manager": write["manager"], "time": write["time"], "keys": _keys(write)}
                for write in writes
                if "time" in write and "manager" in write and _keys(write)
            ]
        return clean


def _keys(write: Obj) -> list[str]:
    return [key.removeprefix("f:") for key in dig(write, "fieldsV1.f:data", {}) if key != "."]
