"""Reading objects: get, describe, events and rollout. The docstrings are what a model sees."""

import asyncio
import re
from typing import Literal

from agents.cluster.kinds import KINDS, ROLLOUT_KINDS, WORKLOAD_KINDS, Kind, checked
from agents.cluster.objects import Obj, annotations_of, containers_of, dig, name_of, namespace_of
from agents.cluster.queries import Get, Select
from agents.cluster.readiness import readiness
from agents.cluster.revisions import history, history_query
from agents.cluster.selectors import pairs
from agents.diagnosis import names
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.findings import listed
from agents.diagnosis.verdict import diagnose as run_checks
from agents.errors import Refusal
from agents.tools.formats import as_json, as_yaml, columns, events_table
from agents.tools.turn import current, tool

_MOST_ROWS = 500
_MOST_EVENTS = 1000
_MOST_PAGES = 20
_MOST_OBJECTS = 20
_ALL = ("Pod", "Service", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob")


def place(namespace: str) -> str:
    """Empty stands for every namespace in scope."""
    return "" if namespace == "*" else namespace or current().namespace


async def one(kind: Kind, name: str, namespace: str) -> Obj:
    reader, where = current().reader, place(namespace) if kind.namespaced else ""
    if where or not kind.namespaced:
        found = list(filter(None, [await reader.get(Get(kind, where, name))]))
    else:
        found = await reader.select(Select(kind, fields=f"metadata.name={checked(name)}"))
    if len(found) > 1:
        raise Refusal(f"{kind.name} {name} exists in {listed(map(namespace_of, found), 8)}. Add -n NAMESPACE.")
    if not found:
        raise Refusal(f"There is no {kind.name} {name}{where and ' in ' + where}. `get {kind.plural}` lists them.")
    return found[0]


async def any_kind(kind: str, name: str, namespace: str, kinds: tuple[str, ...]) -> Obj:
    """People leave the kind out, so with none the first of `kinds` that has the name is meant."""
    reader = current().reader
    if kind:
        return await one(await reader.kind(kind), name, namespace)

    def find(evidence: Evidence) -> str | Refusal:
        found = names.exactly(evidence, checked(name), kinds, place(namespace))
        return found[0].kind if found else names.no_such(evidence, name, kinds, place(namespace))

    reader.permit(KINDS["Pod"], place(namespace))
    if isinstance(found := await gather(reader, Evidence(reader.scope), find), Refusal):
        raise found
    return await one(KINDS[found], name, namespace)


async def _table(query: Select, name: str, output: str) -> str:
    rows: list[Obj] = []
    token = ""
    for _ in range(_MOST_PAGES):
        table = await current().reader.page(query, name, token)
        rows += table["rows"]
        if not (token := table["metadata"].get("continue", "")) or len(rows) >= _MOST_ROWS:
            break
    shown = [i for i, column in enumerate(table["columnDefinitions"]) if output == "wide" or not column["priority"]]
    lead = query.kind.namespaced and not query.namespace
    heading = ["namespace"] * lead + [table["columnDefinitions"][i]["name"] for i in shown]
    labels = output == "labels"
    cells = (
        [row["namespace"]] * lead + [row["cells"][i] for i in shown] + [pairs(row["labels"])] * labels for row in rows
    )
    text = columns(heading + ["labels"] * labels, cells)
    more = "[There are more. Narrow it with a namespace or a selector.]\n" * bool(token)
    return more + (text if rows else f"No {query} {'so far' if token else 'found'}.")


@tool
async def get(
    kind: str,
    name: str = "",
    namespace: str = "",
    selector: str = "",
    field_selector: str = "",
    output: Literal["table", "wide", "labels", "yaml", "json"] = "table",
) -> str:
    """kubectl get, for any kind but Secrets. Namespace "*" means all."""
    kinds = (
        [KINDS[each] for each in _ALL]
        if kind == "all"
        else [await current().reader.kind(each) for each in kind.split(",")[:8]]
    )
    parts = []
    for each in kinds:
        obj = await one(each, name, namespace) if name else None
        query = Select(
            each,
            namespace_of(obj) if obj else place(namespace) * each.namespaced,
            selector,
            field_selector,
            _MOST_OBJECTS,
        )
        if output not in ("yaml", "json"):
            parts.append(await _table(query, name, output))
            continue
        found = obj or await current().reader.select(query)
        parts += [f"[Only the first {_MOST_OBJECTS} are read.]"] * (
            not obj and (len(found) >= _MOST_OBJECTS or not query.namespace)
        )
        parts.append(await asyncio.to_thread(as_yaml if output == "yaml" else as_json, found))
    return "\n\n".join(parts)


@tool
async def describe(kind: str, name: str, namespace: str = "") -> str:
    """One object in full, with its events."""
    obj = await any_kind(kind, name, namespace, (*WORKLOAD_KINDS, "Pod", "Service"))
    # Events first: they are what the size cap should spare.
    return f"{await events(namespace_of(obj) or '*', name_of(obj))}\n\n{await asyncio.to_thread(as_yaml, obj)}"


@tool
async def events(namespace: str = "", name: str = "", warnings_only: bool = False) -> str:
    """Recent events, newest first, optionally about one object and its pods."""

    async def matching(*terms: str) -> list[Obj]:
        fields = ",".join([*terms, *["type=Warning"] * warnings_only])
        return await current().reader.select(
            Select(KINDS["Event"], place(namespace), fields=fields, limit=_MOST_EVENTS)
        )

    found = await matching("involvedObject.kind=Pod") if name else await matching()
    more = f"[Only the first {_MOST_EVENTS} were read. Name a pod or a namespace.]\n" * (len(found) >= _MOST_EVENTS)
    if name:
        of_its_pods = re.compile(rf"{re.escape(checked(name))}(?:-[bcdfghj-np-tv-z2-9]{{5,10}}|-\d+){{1,2}}")
        found = [each for each in found if of_its_pods.fullmatch(dig(each, "involvedObject.name", ""))]
        found += await matching(f"involvedObject.name={name}")
    return more + events_table(found, with_namespace=not place(namespace))


@tool
async def rollout(
    show: Literal["status", "history"], kind: str, name: str, namespace: str = "", revision: int = 0
) -> str:
    """A workload's rollout status or history. With a revision, that revision's pod template."""
    workload = await any_kind(kind, name, namespace, ROLLOUT_KINDS)
    if workload["kind"] not in ROLLOUT_KINDS:
        raise Refusal(f"A {workload['kind']} has no rollouts. Name a Deployment, StatefulSet or DaemonSet.")
    if show == "status":
        return "{} is {}: {}.".format(name, *readiness(workload))
    revisions = history(workload, await current().reader.select(history_query(workload)))
    if revision:
        return next(
            (as_yaml(each.template) for each in revisions if each.number == revision),
            f"There is no revision {revision}.",
        )
    return columns(
        ["revision", "created", "images", "change-cause"],
        (
            [
                each.number,
                f"{each.created:%Y-%m-%d %H:%M}",
                ",".join(container["image"] for container in containers_of(each.template)),
                annotations_of(each.source).get("kubernetes.io/change-cause", ""),
            ]
            for each in revisions
        ),
    )


@tool
async def diagnose(question: str) -> str:
    """Runs the built-in checks on the objects that a question names, as in "checkout in shop"."""
    return (await run_checks(current().reader, question[:2000], home=current().namespace)).brief()
