"""Finds the object that a command names. Unlike a question, a command needs the exact name. Pure."""

from collections.abc import Sequence

from agents.cluster.objects import Ref, ref_of
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import listed, nearest
from agents.errors import Refusal


def exactly(evidence: Evidence, name: str, kinds: Sequence[str], namespace: str) -> list[Ref]:
    return [ref_of(obj) for kind in kinds for obj in evidence.named(kind, namespace, name)]


def no_such(evidence: Evidence, name: str, kinds: Sequence[str], namespace: str) -> Refusal:
    if evidence.wanted:  # the exact search is not finished, so do not list every name yet
        return Refusal("The cluster did not answer. Try again.")
    if evidence.unchecked:
        return Refusal(f"I could not look for {name}: {next(iter(evidence.unchecked.values()))}")
    close = nearest(
        name, {each for kind in kinds if kind != "Pod" or namespace for each in evidence.names(kind, namespace)}
    )
    # Looked up again by name, because only that is held to the scope.
    real = exactly(evidence, close, kinds, namespace) if close else []
    hint = (
        f"Did you mean {listed((f'{ref.name} in {ref.namespace}' if ref.namespace else ref.name for ref in real), 3)}?"
    )
    place = f" in {namespace or evidence.scope}" if kinds != ("Node",) else ""
    what = kinds[0] if len(kinds) == 1 else "workload"
    return Refusal(f"There is no {what} named {name}{place}. {hint if real else 'I need its exact name.'}")
