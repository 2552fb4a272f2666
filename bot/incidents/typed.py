"""Carries out typed reads, and resolves typed changes to remedies. Shared by Slack and the terminal."""

from collections.abc import Awaitable, Callable, Mapping

from pydantic import ValidationError

from agents.cluster.kinds import KINDS, checked, kind_called
from agents.cluster.objects import Ref, dig
from agents.cluster.queries import Get
from agents.cluster.reader import Reader
from agents.diagnosis import names
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.findings import count
from agents.errors import Refusal
from agents.options import explain
from agents.remedies import APPLIES_TO, REMEDY, Remedy
from agents.tools import cluster, logs, objects
from agents.tools.turn import Turn, during
from bot.incidents.kubectl import Change, Read

_PLACED: Mapping[str, Callable[..., Awaitable[str]]] = {
    each.__name__: each
    for each in (objects.get, objects.describe, objects.events, objects.rollout, logs.logs, cluster.top)
}
_UNPLACED: Mapping[str, Callable[..., Awaitable[str]]] = {
    "explain": cluster.explain,
    "cluster_facts": cluster.cluster_facts,
}


async def read(command: Read, turn: Turn) -> str:
    with during(turn):
        if command.tool in _UNPLACED:
            return await _UNPLACED[command.tool](**command.arguments)
        return await _PLACED[command.tool](**command.arguments, namespace=command.namespace)


async def candidates(command: Change, reader: Reader) -> list[Ref]:
    """Every object in scope with exactly that name. Refuses, with "did you mean", when there is none."""
    kinds, namespace, name = APPLIES_TO[command.action], command.namespace, command.name
    if known := kind_called(command.kind):
        kinds = (known.name,)
    elif command.kind and not namespace and command.kind.lower() in await reader.namespaces():
        namespace = command.kind.lower()  # shop/checkout
    elif command.kind:
        raise Refusal(f"I cannot change a {command.kind[:60]}. Say “help” for what I can change.")
    reader.permit(KINDS[kinds[0]], namespace)

    def find(evidence: Evidence) -> list[Ref] | Refusal:
        found = names.exactly(evidence, checked(name), kinds, namespace)
        return found if found and not evidence.unchecked else names.no_such(evidence, name, kinds, namespace)

    if isinstance(found := await gather(reader, Evidence(reader.scope), find), Refusal):
        raise found
    return found


async def _replicas(size: dict[str, int], target: Ref, reader: Reader) -> int:
    """The count that a step or a direction means, given how many there are now."""
    if not (size.get("direction") or "by" in size):
        return size["replicas"]
    now = dig(await reader.get(Get(KINDS[target.kind], target.namespace, target.name)), "spec.replicas", 0)
    wanted = now + size["by"] if "by" in size else size["replicas"]
    if wanted < 0 or (wanted - now) * size.get("direction", 0) < 0:
        raise Refusal(
            f"{target.name} has {count(now, 'replica')}, so that does not fit. Give the count: scale {target.name} to N"
        )
    return int(wanted)


async def remedy_for(command: Change, target: Ref, reader: Reader) -> Remedy:
    details = command.details
    if command.action == "scale":
        details = {"replicas": await _replicas(details, target, reader)}
    try:
        return REMEDY.validate_python({"action": command.action, "target": target, **details})
    except ValidationError as error:
        raise Refusal(f"{explain(error).removeprefix(command.action + '.')}. Correct that and send it again.") from None
