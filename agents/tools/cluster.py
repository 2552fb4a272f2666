"""Reading about the cluster itself: usage, schemas and versions."""

from decimal import Decimal
from typing import Literal

from kubernetes.utils.quantity import parse_quantity

from agents.cluster.kinds import Kind
from agents.cluster.objects import Obj, name_of, namespace_of
from agents.cluster.queries import Select
from agents.diagnosis.findings import shorten
from agents.errors import Refusal
from agents.tools.formats import columns
from agents.tools.objects import place
from agents.tools.turn import current, tool

_METRICS = {
    "pods": Kind("PodMetrics", "metrics.k8s.io/v1beta1", "pods"),
    "nodes": Kind("NodeMetrics", "metrics.k8s.io/v1beta1", "nodes", False),
}


@tool
async def top(kind: Literal["pods", "nodes"] = "pods", namespace: str = "", selector: str = "") -> str:
    """Current CPU and memory use, highest memory first."""
    reader = current().reader
    found = await reader.select(Select(_METRICS[kind], place(namespace) * (kind == "pods"), selector, limit=1000))
    if not found and _METRICS[kind].api not in await reader.api_versions():
        raise Refusal("This cluster has no metrics API, so usage is unknown. Install metrics-server.")

    def used(obj: Obj, resource: str) -> Decimal:
        return Decimal(
            sum(parse_quantity(each["usage"][resource]) for each in obj.get("containers") or [obj] if "usage" in each)
        )

    found.sort(key=lambda obj: used(obj, "memory"), reverse=True)
    rows = (
        [namespace_of(obj), name_of(obj), f"{used(obj, 'cpu') * 1000:.0f}m", f"{used(obj, 'memory') / 2**20:.0f}Mi"]
        for obj in found
    )
    return columns(["namespace", "name", "cpu", "memory"], rows)


@tool
async def explain(field: str) -> str:
    """The API's own documentation of a kind or a field, as in pod.spec.containers."""
    word, *steps = field.split(".")
    kind = await current().reader.kind(word)
    schemas = await current().reader.schemas(kind)

    def resolved(schema: Obj) -> Obj:
        inner = schema.get("items") or next(iter(schema.get("allOf", [])), None)
        return resolved(inner) if inner else schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    schema = next(
        each
        for each in schemas.values()
        if any(gvk["kind"] == kind.name for gvk in each.get("x-kubernetes-group-version-kind", []))
    )
    for step in steps:
        fields = {name.lower(): each for name, each in resolved(schema).get("properties", {}).items()}
        if step.lower() not in fields:
            raise Refusal(f"There is no field {step[:60]} there. `explain {word}` lists the fields.")
        schema = fields[step.lower()]
    inside = resolved(schema).get("properties", {})
    lines = [
        f"  {name} <{each.get('type', 'object')}>  {shorten(each.get('description', ''), 160)}"
        for name, each in inside.items()
    ]
    return "\n".join([f"{field} ({kind.api})", schema.get("description", ""), *lines])


@tool
async def cluster_facts(what: Literal["version", "cluster-info", "contexts", "api-resources", "api-versions"]) -> str:
    """Facts about the cluster itself."""
    reader = current().reader
    match what:
        case "api-resources":
            rows = (
                [k.plural, ",".join(k.short), k.api, str(k.namespaced).lower(), k.name] for k in await reader.kinds()
            )
            return columns(["name", "shortnames", "apiversion", "namespaced", "kind"], rows)
        case "api-versions":
            return "\n".join(await reader.api_versions())
        case "contexts":
            return "\n".join(current().clusters or [reader.about["context"]])
        case "cluster-info":
            return "Kubernetes {} at {server}, context {context}".format(await reader.version(), **reader.about)
    return f"Server version: {await reader.version()}"
