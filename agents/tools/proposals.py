"""The operator's tools. Each only notes a typed remedy; the bot previews it and a person decides."""

import json
from typing import Any, Literal

from agents.cluster.kinds import checked, kind_called
from agents.cluster.objects import Ref
from agents.errors import Refusal
from agents.remedies import REMEDY
from agents.tools.turn import current, tool

_MOST = 3


def _propose(action: str, kind: str, name: str, namespace: str, **details: Any) -> str:
    turn = current()
    if not (known := kind_called(kind)):
        raise Refusal(f"Changes to {kind[:60]} cannot be proposed.")
    target = Ref(known.name, checked(namespace or turn.namespace) if known.namespaced else "", checked(name))
    turn.reader.permit(known, target.namespace, name)
    remedy = REMEDY.validate_python({"action": action, "target": target, **details})
    if remedy not in turn.proposals:
        if len(turn.proposals) >= _MOST:
            raise Refusal(f"At most {_MOST} changes can be proposed at once.")
        turn.proposals.append(remedy)
    return f"Proposed: {remedy.title}. Nothing has changed. A person will see the diff and decide."


@tool
async def propose_scale(kind: str, name: str, namespace: str, replicas: int) -> str:
    """Proposes a replica count."""
    return _propose("scale", kind, name, namespace, replicas=replicas)


@tool
async def propose_rollback(kind: str, name: str, namespace: str, revision: int = 0) -> str:
    """Proposes a rollback, by default to the last revision that worked."""
    return _propose("rollback", kind, name, namespace, revision=revision or None)


@tool
async def propose_image(kind: str, name: str, namespace: str, image: str, container: str = "") -> str:
    """Proposes a container image."""
    return _propose("set_image", kind, name, namespace, image=image, container=container or None)


@tool
async def propose_resources(
    kind: str,
    name: str,
    namespace: str,
    setting: Literal["requests", "limits"],
    resource: Literal["cpu", "memory"],
    amount: str,
    container: str = "",
) -> str:
    """Proposes a request or a limit."""
    return _propose(
        "set_resources", kind, name, namespace, container=container or None, **{setting: {resource: amount}}
    )


@tool
async def propose_env(
    kind: str, name: str, namespace: str, variable: str, value: str | None, container: str = ""
) -> str:
    """Proposes an environment variable's value, or with null its removal. Never a secret."""
    return _propose("set_env", kind, name, namespace, values={variable: value}, container=container or None)


@tool
async def propose_config(name: str, namespace: str, key: str, value: str) -> str:
    """Proposes a ConfigMap key's value. Never a secret."""
    return _propose("set_config", "ConfigMap", name, namespace, key=key, value=value)


@tool
async def propose_autoscaler(name: str, namespace: str, minimum: int, maximum: int) -> str:
    """Proposes an HPA's bounds."""
    return _propose("set_autoscaler", "hpa", name, namespace, minimum=minimum, maximum=maximum)


@tool
async def propose_patch(kind: str, name: str, namespace: str, path: str, json_value: str) -> str:
    """Proposes a probe, port, selector, scheduling or Ingress backend field, as in spec.ports[0].targetPort."""
    return _propose("patch", kind, name, namespace, path=path, value=json_or_text(json_value))


@tool
async def propose_action(
    action: Literal["restart", "pause", "resume", "suspend", "trigger", "evict", "cordon", "uncordon", "drain"],
    kind: str,
    name: str,
    namespace: str = "",
) -> str:
    """Proposes an action on a workload, CronJob, pod or node."""
    return _propose(action, kind, name, namespace)


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


ALL = (
    propose_scale,
    propose_rollback,
    propose_image,
    propose_resources,
    propose_env,
    propose_config,
    propose_autoscaler,
    propose_patch,
    propose_action,
)
