"""What the scheduled watchers read. Each round returns its faults, or refuses if it could not see."""

import math
from collections import Counter, defaultdict

from kubernetes.utils.quantity import parse_quantity

from agents.cluster.kinds import KINDS
from agents.cluster.objects import Ref, dig, labels_of, namespace_of
from agents.cluster.queries import Get
from agents.cluster.reader import Reader
from agents.cluster.scope import Scope
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.findings import Finding, span
from agents.errors import Refusal
from agents.tools.metrics import series
from bot.clusters import Cluster
from bot.settings import Operator, Slo
from bot.watch import patrol

PAGES_AT = 14.4  # the burn rate that spends 2% of a 30-day budget in an hour


async def _requested(cluster: Cluster) -> dict[str, dict[str, float]]:
    totals: defaultdict[str, dict[str, float]] = defaultdict(Counter)  # type: ignore[arg-type]
    async for page in cluster.reads.pages(
        KINDS["Pod"].path(), {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed,spec.nodeName!="}
    ):
        for pod in page["items"] or []:
            node = totals[pod["spec"]["nodeName"]]
            node["pods"] += 1
            for container in pod["spec"]["containers"]:
                for resource, amount in dig(container, "resources.requests", {}).items():
                    node[resource] += float(parse_quantity(amount))
    return totals


async def operator_round(cluster: Cluster, scope: Scope, rules: Operator) -> tuple[list[Finding], str]:
    """The findings, and what could not be checked."""
    reader, evidence = Reader(cluster.reads, scope), Evidence(scope)
    server, requested, ends = (
        await reader.version(),
        await _requested(cluster),
        await cluster.reads.certificate_expiry(),
    )

    def judge(evidence: Evidence) -> list[Finding]:
        nodes = evidence.select("Node")
        return [
            *(patrol.capacity(nodes, requested, rules.least_free_percent) if nodes.known else ()),
            *patrol.versions(nodes, server, cluster.options.target_version),
            *(
                patrol.expiring(evidence, Ref("Certificate", "", "of the API server"), ends, rules.certificates_within)
                if ends
                else ()
            ),
            *patrol.certificates(evidence, rules.certificates_within),
            *patrol.drift(evidence),
        ]

    found = await gather(reader, evidence, judge)
    return found, "; ".join(f"cannot read {what}" for what in evidence.unchecked)


async def cve_round(cluster: Cluster, scope: Scope) -> tuple[list[Finding], str]:
    reader, found = Reader(cluster.reads, scope), []
    if not (kind := patrol.installed(await reader.kinds(), "Trivy Operator")):
        return [], "Trivy Operator is not installed, so CVEs are not checked"
    async for page in cluster.reads.pages(kind.path(), size=20):  # a report can take a megabyte
        for report in page["items"]:
            if scope.allows(namespace_of(report)) and (finding := patrol.vulnerabilities(report)):
                owner = [labels_of(report).get(f"trivy-operator.resource.{each}", "") for each in ("kind", "name")]
                # Reports outlive the rollout that replaced their image.
                old = (
                    await reader.get(Get(KINDS["ReplicaSet"], namespace_of(report), owner[1]))
                    if owner[0] == "ReplicaSet"
                    else None
                )
                if dig(old, "spec.replicas") != 0:
                    found.append(finding)
    return found, ""


async def slo_round(cluster: Cluster, slo: Slo) -> tuple[list[Finding], str]:
    """It burns when a long window and its short one both exceed the rate: the short one shows that it goes on."""
    if not (url := cluster.options.prometheus):
        raise Refusal(f"SLO {slo.name} needs clusters.{cluster.name}.prometheus")

    async def burn(window: float) -> float:
        found = await series(url, slo.error_ratio.replace("$window", f"{window:.0f}s"), Scope((slo.namespace,)))
        ratios = [ratio for each in found if math.isfinite(ratio := float(each["values"][-1][1]))]
        if not ratios:
            raise Refusal(f"SLO {slo.name} has no data over {span(window)}")
        return max(ratios) / (1 - slo.objective / 100)

    for long, short in slo.windows:
        if (rate := await burn(long)) > slo.burn_rate and (lately := await burn(short)) > slo.burn_rate:
            cause = (
                f"SLO {slo.name} ({slo.objective:g}%) is burning its error budget at {rate:.1f}x over {span(long)}, "
                f"and {lately:.1f}x over {span(short)}."
            )
            step = f"ask me here about {slo.workload or slo.namespace}"
            return [
                Finding(
                    "BurnRate",
                    Ref("SLO", slo.namespace, slo.name),
                    cause,
                    severity="critical" if rate >= PAGES_AT else "warning",
                    command=step,
                )
            ], ""
    return [], ""
