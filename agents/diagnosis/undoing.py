"""The smallest change that takes back what broke a workload. Pure."""

import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from agents.cluster.differences import Difference, Named, path_text
from agents.cluster.objects import Ref
from agents.cluster.redaction import MASK
from agents.cluster.revisions import Revision
from agents.diagnosis.findings import Finding
from agents.remedies import Patch, Remedy, Rollback, SetEnv, SetImage, SetResources


def _is_quoted(change: Difference, quote: str) -> bool:
    """Whether the error line names this variable, or a word of the new value that the old one lacked."""
    if not {"env", "args"} & set(change.path):
        return False
    old, new = (set(re.findall(r"[\w.-]{4,}", str(value or ""))) for value in (change.old, change.new))
    words = [*(step.name for step in change.path[3:] if isinstance(step, Named)), *(new - old)]
    return any(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", quote) for word in words)


def guilty_among(changes: list[Difference], finding: Finding) -> list[Difference]:
    """The changes that the evidence singles out: to the fault's own field, or to what its error line names."""
    return [change for change in changes if finding.fields[0] in change.path or _is_quoted(change, finding.quote)]


def _put_back(workload: Ref, guilty: list[Difference]) -> Remedy | None:
    first = guilty[0]
    match first.path:
        case ("spec", _, Named(container), "resources", _, _):
            amounts: dict[str, Any] = {}
            for change in guilty:
                if change.path[:4] != first.path[:4] or change.old is None:
                    return None
                amounts.setdefault(str(change.path[4]), {})[change.path[5]] = change.old
            return SetResources(target=workload, container=container, **amounts)
        case _ if len(guilty) > 1 or MASK in str(first.old):
            return None
        case ("spec", _, Named(container), "image"):
            return SetImage(target=workload, container=container, image=first.old)
        case ("spec", _, Named(container), "env", Named(name), "value") if "$(" not in (first.old or ""):
            return SetEnv(target=workload, container=container, values={name: first.old})
        case ("spec", _, Named(), str(probe), *rest) if probe.endswith("Probe") and "exec" not in rest and first.old:
            return Patch(target=workload, path=f"spec.template.{path_text(first.path)}", value=first.old)
    return None


def fix_for(finding: Finding, workload: Ref, good: Revision, changes: list[Difference]) -> Remedy:
    """Only the guilty field where that can be told from the rest of the release, and otherwise a rollback."""
    guilty = guilty_among(changes, finding)
    bystanders = [change for change in changes if change not in guilty and change.path[0] != "metadata"]
    if guilty and bystanders:
        with suppress(ValidationError):  # an amount in a notation that we do not propose
            if remedy := _put_back(workload, guilty):
                return remedy
    return Rollback(target=workload, revision=good.number)
