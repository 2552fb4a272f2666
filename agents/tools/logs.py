"""Reading a pod's log."""

from typing import Annotated

from pydantic import Field

from agents.cluster import logs as distilling
from agents.cluster.kinds import KINDS, ROLLOUT_KINDS
from agents.cluster.objects import Obj, config_maps_of, containers_of, created, dig, name_of, namespace_of, statuses_of
from agents.cluster.queries import Get, Logs, Select
from agents.cluster.readiness import is_ready, pods_query
from agents.diagnosis.findings import listed
from agents.errors import Refusal
from agents.tools.objects import any_kind, place
from agents.tools.turn import capped, current, tool

_HAS_PODS = ("Pod", *ROLLOUT_KINDS, "Job")


async def _pod(target: str, namespace: str, selector: str) -> Obj:
    reader, (word, _, name) = current().reader, target.rpartition("/")
    if selector:
        pods = await reader.select(Select(KINDS["Pod"], place(namespace), selector, limit=200))
    else:
        owner = await any_kind(word, name, namespace, _HAS_PODS)
        if owner["kind"] not in _HAS_PODS:
            raise Refusal(
                f"A {owner['kind']} has no log. Name a pod, a Deployment, a StatefulSet, a DaemonSet or a Job."
            )
        pods = [owner] if owner["kind"] == "Pod" else await reader.select(pods_query(owner))
    if not pods:
        raise Refusal(f"{target or selector} has no pods, so there is no log. Ask me why.")
    # The one in trouble is the one whose log is wanted, provided that it has run at all.
    return max(
        pods, key=lambda pod: (any("containerID" in each for each in statuses_of(pod)), not is_ready(pod), created(pod))
    )


@tool
async def logs(
    target: str = "",
    namespace: str = "",
    container: str = "",
    previous: bool = False,
    tail: Annotated[int, Field(gt=0, le=20_000)] = 200,
    since_seconds: Annotated[int, Field(ge=0)] = 0,
    selector: str = "",
) -> str:
    """The log of a pod, or of a workload's least healthy pod, with repeats folded."""
    reader, pod = current().reader, await _pod(target, namespace, selector)
    for name in config_maps_of(pod):  # learns their secrets, to hide them in the log
        await reader.get(Get(KINDS["ConfigMap"], namespace_of(pod), name))
    have = [each["name"] for each in containers_of(pod)]
    if container and container not in have:
        raise Refusal(f"Pod {name_of(pod)} has no container {container[:63]}. It has {listed(have, 8)}.")
    unready = [each["name"] for each in statuses_of(pod) if not each.get("ready") and "containerID" in each]
    chosen = container or next(iter(unready), dig(pod, "spec.containers")[0]["name"])
    query = Logs(namespace_of(pod), name_of(pod), chosen, previous, tail, since_seconds)
    raw, cut = await reader.log(query)
    if raw.startswith(distilling.GONE):
        return f"The {query} have been cleaned up by the node."
    text = "\n".join(distilling.folded([distilling.clipped(line) for line in distilling.split(raw)]))
    heading = (
        f"# {query}"
        + f"; it also has {listed(set(have) - {chosen})}" * (len(have) > 1)
        + "; too large to read whole" * cut
    )
    # Cut to size first, on a line's edge, so that redaction never works on megabytes.
    kept = reader.redactor.text(text[-60_000:].partition("\n")[2] if len(text) > 60_000 else text)
    return capped(f"{kept or '(empty)'}\n{heading}", keep_end=True)
