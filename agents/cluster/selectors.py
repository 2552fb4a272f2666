"""Label selectors: matching them here, and writing them for the API server."""

from collections.abc import Mapping

from agents.cluster.objects import Obj


def _holds(requirement: Obj, labels: Mapping[str, str]) -> bool:
    value, values = labels.get(requirement["key"]), requirement.get("values", [])
    return {
        "In": value in values,
        "NotIn": value not in values,
        "Exists": value is not None,
        "DoesNotExist": value is None,
    }.get(requirement["operator"], True)


def selects(selector: Obj | None, labels: Mapping[str, str]) -> bool:
    """An empty selector selects everything and an absent one nothing, as in Kubernetes."""
    if selector is None:
        return False
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        _holds(requirement, labels) for requirement in selector.get("matchExpressions", [])
    )


def pairs(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))


def selector_text(selector: Obj) -> str:
    terms = [pairs(selector.get("matchLabels", {}))]
    for each in selector.get("matchExpressions", []):
        key, operator = each["key"], each["operator"]
        listed = f"{key} {operator.lower()} ({','.join(each.get('values', []))})"
        terms.append({"Exists": key, "DoesNotExist": f"!{key}"}.get(operator, listed))
    return ",".join(filter(None, terms))
