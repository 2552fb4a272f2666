"""Prometheus, held to a scope: the query is parsed, and every selector in it must name namespaces in scope."""

import json
import math
import re
import time
from datetime import timedelta
from typing import Annotated, Any

import aiohttp
import promql_parser
from pydantic import Field

from agents.cluster.objects import Obj
from agents.cluster.scope import Scope
from agents.errors import Refusal
from agents.tools.turn import current, tool

_LONGEST_QUERY = 2000
_DEEPEST = 30
_LONGEST_RANGE = timedelta(days=31)
_MOST_SERIES = 30
_LARGEST_REPLY = 4 * 2**20


def _selectors(node: Any) -> list[Any]:
    found: list[Any] = []

    def visit(each: Any) -> None:
        if (
            isinstance(each, promql_parser.MatrixSelector | promql_parser.SubqueryExpr)
            and (each.range or timedelta()) > _LONGEST_RANGE
        ):
            raise Refusal("A range may be at most 31 days.")
        if isinstance(each, promql_parser.Call) and each.func.name == "info":
            raise Refusal("info() joins series that the query does not name, so it is not allowed.")
        if isinstance(each, promql_parser.VectorSelector | promql_parser.MatrixSelector):
            found.append(getattr(each, "vector_selector", each))

    promql_parser.walk(node, visit)
    return found


def _is_confined(matcher: Any, scope: Scope) -> bool:
    if matcher.name != "namespace":
        return False
    if matcher.op == promql_parser.MatchOp.Equal:
        return bool(matcher.value) and scope.allows(matcher.value)
    # Only names and ".*", which read the same as our own patterns.
    patterns = matcher.value.replace(".*", "*").split("|")
    plain = re.fullmatch(r"(?:[a-z0-9|-]|\.\*)+", matcher.value) and all(each.strip("*") for each in patterns)
    return matcher.op == promql_parser.MatchOp.Re and bool(plain) and all(map(scope.allows, patterns))


def require_confined(query: str, scope: Scope) -> None:
    if len(query) > _LONGEST_QUERY or query.count("(") > _DEEPEST:
        raise Refusal(f"A query may have at most {_LONGEST_QUERY} characters and {_DEEPEST} brackets.")
    # Escapes and comments are where two parsers could read one query differently.
    if re.search(r"[\\`'#]", query):
        raise Refusal("Write the query with double quotes, and with no backslashes or comments.")
    try:
        selectors = _selectors(promql_parser.parse(query))
    except ValueError as error:
        raise Refusal(f"That is not PromQL: {error}") from None
    if "*" in scope.namespaces and scope.cluster_wide:
        return
    for selector in selectors:
        if selector.matchers.or_matchers or not any(_is_confined(each, scope) for each in selector.matchers.matchers):
            raise Refusal(f'Every selector needs namespace="…" within {scope}, and {selector.name or "one"} has none.')


async def series(url: str, query: str, scope: Scope, minutes: float = 0, points: int = 20) -> list[Obj]:
    """Each result has its labels under "metric" and its [time, value] pairs under "values"."""
    require_confined(query, scope)
    now, params = math.ceil(time.time()), {"query": query, "timeout": "15s"}
    if minutes:
        step = math.ceil(minutes * 60 / (points - 1))  # whole seconds, so that the last step lands on now
        params |= {"start": str(now - step * (points - 1)), "end": str(now), "step": str(step)}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=20, sock_connect=3)) as session,
            session.get(f"{url.rstrip('/')}/api/v1/query{'_range' * bool(minutes)}", params=params) as response,
        ):
            body = bytearray()
            async for chunk in response.content.iter_any():
                if len(body := body + chunk) > _LARGEST_REPLY:
                    raise Refusal("The result is too large. Aggregate it, as in sum by (pod) (…).")
            reply = json.loads(body)
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise Refusal(f"Prometheus did not answer ({type(error).__name__}). Check its URL in firstfive.yaml.") from None
    if reply.get("status") != "success":
        raise Refusal(f"Prometheus refused the query: {reply.get('error')}")
    found = reply["data"]["result"]
    if reply["data"]["resultType"] in ("scalar", "string"):
        found = [{"metric": {}, "value": found}]
    return [
        {"metric": each["metric"], "values": each.get("values") or [each["value"]]}
        for each in found
        if "values" in each or "value" in each
    ]


@tool
async def query_metrics(promql: str, minutes: Annotated[int, Field(ge=0, le=10_080)] = 0) -> str:
    """Queries Prometheus, now or over the last minutes. Every selector needs a namespace="…" matcher."""
    turn = current()
    if not turn.prometheus:
        raise Refusal("No Prometheus is configured for this cluster. Set clusters.NAME.prometheus in firstfive.yaml.")
    found = await series(turn.prometheus, promql, turn.reader.scope, minutes, 12)
    lines = [
        "{"
        + ", ".join(f"{name}={value}" for name, value in each["metric"].items())
        + "} "
        + " ".join(value[:10] if "." in value[:10] and "e" not in value else value for _, value in each["values"][-20:])
        for each in found[:_MOST_SERIES]
    ]
    more = [f"[{len(found) - _MOST_SERIES} more series left out.]"] * (len(found) > _MOST_SERIES)
    return turn.reader.redactor.text("\n".join(lines + more)[:40_000]) or "No series match."
