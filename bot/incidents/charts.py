"""A chart, where a picture says it better: memory against its limit, and errors around a rollout."""

import math
from datetime import UTC, datetime

from kubernetes.utils.quantity import parse_quantity

from agents.cluster.kinds import KINDS, ROLLOUT_KINDS
from agents.cluster.objects import Ref, containers_of, dig, template_of
from agents.cluster.queries import Get
from agents.cluster.reader import Reader
from agents.cluster.revisions import history, history_query
from agents.tools.metrics import series
from bot.messages import Chart
from bot.settings import Slo

_MINUTES = 60


async def _points(url: str, query: str, reader: Reader, minutes: float) -> dict[int, float]:
    found = await series(url, query, reader.scope, minutes)
    return {
        int(at): float(value) for each in found[:1] for at, value in each["values"][-20:] if math.isfinite(float(value))
    }


def _labels(points: dict[int, float]) -> list[str]:
    return [f"{datetime.fromtimestamp(at, UTC):%H:%M:%S}" for at in points]


async def memory(url: str, reader: Reader, ref: Ref) -> Chart | None:
    workload = await reader.get(Get(KINDS[ref.kind], ref.namespace, ref.name))
    limits = (
        {each["name"]: dig(each, "resources.limits.memory") for each in containers_of(template_of(workload))}
        if workload
        else {}
    )
    if not (name := next((name for name, limit in limits.items() if limit), None)):
        return None
    pods = f'namespace="{ref.namespace}",pod=~"{ref.name}(-[a-z0-9]+){{0,2}}",container="{name}"'
    if not (points := await _points(url, f"max(container_memory_working_set_bytes{{{pods}}})", reader, _MINUTES)):
        return None
    limit = float(parse_quantity(limits[name])) / 2**20
    lines = {"Used": [round(value / 2**20, 1) for value in points.values()], "Limit now": [limit] * len(points)}
    return Chart(f"Memory of {name} in MiB (UTC)", _labels(points), lines)


async def errors(url: str, reader: Reader, slo: Slo) -> Chart | None:
    long, short = slo.windows[0]
    if not (points := await _points(url, slo.error_ratio.replace("$window", f"{short:.0f}s"), reader, long / 60)):
        return None
    labels = _labels(points)
    for kind in ROLLOUT_KINDS if slo.workload else ():
        if workload := await reader.get(Get(KINDS[kind], slo.namespace, slo.workload)):
            for revision in history(workload, await reader.select(history_query(workload)))[:1]:
                after = [i for i, at in enumerate(points) if at >= revision.created.timestamp()]
                if after and after[0]:
                    labels[after[0]] += f" rev {revision.number}"
    lines = {
        "Errors": [round(value * 100, 2) for value in points.values()],
        "Allowed": [round(100 - slo.objective, 4)] * len(points),
    }
    return Chart(f"Errors of {slo.name} in % (UTC)", labels, lines)
