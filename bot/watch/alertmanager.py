"""Alertmanager's webhook: one diagnosed thread for each alert group, in the channel of its namespace."""

import hashlib
import time
from dataclasses import dataclass, replace
from itertools import groupby

import structlog
from pydantic import BaseModel, Field

from agents.cluster.objects import Ref
from agents.cluster.reader import Reader
from agents.cluster.redaction import Redactor
from agents.diagnosis.findings import Finding, shorten
from agents.diagnosis.verdict import Diagnosis, diagnose
from agents.errors import Refusal
from bot.clusters import Cluster, Clusters
from bot.settings import Settings
from bot.watch import grouping
from bot.watch.alerts import Alerter
from bot.watch.faults import Alert, Fault

_NAMING = (
    "deployment",
    "statefulset",
    "daemonset",
    "cronjob",
    "job_name",
    "workload",
    "pod",
    "persistentvolumeclaim",
    "horizontalpodautoscaler",
    "ingress",
    "service",
    "node",
    "app",
)
log = structlog.get_logger()
_PRIORITIES = {"critical": 1, "page": 1, "error": 1, "info": 3, "none": 3}


class Notice(BaseModel):
    status: str
    labels: dict[str, str]
    annotations: dict[str, str] = {}

    @property
    def priority(self) -> int:
        return _PRIORITIES.get(self.labels.get("severity", ""), 2)


class Notification(BaseModel):
    group_key: str = Field(alias="groupKey")
    alerts: list[Notice] = Field(max_length=5000)


@dataclass(frozen=True)
class Receiver:
    settings: Settings
    clusters: Clusters
    alerter: Alerter

    async def _fault(self, cluster: Cluster, channel: str, source: str, notice: Notice) -> Fault:
        labels, redactor = notice.labels, Redactor()
        namespace, name = labels.get("namespace", ""), next((labels[key] for key in _NAMING if labels.get(key)), "")
        title = shorten(redactor.text(labels.get("alertname", "An alert")[:200]), 80)
        said = shorten(
            redactor.text((notice.annotations.get("summary") or notice.annotations.get("description", ""))[:4000]), 200
        )
        reader = Reader(cluster.reads, self.settings.channels[channel].scope)
        try:
            diagnosis = await diagnose(
                reader, f"{name[:253]} -n {namespace[:63]}" if namespace else name[:253] or "the cluster"
            )
        except Refusal as refusal:
            diagnosis = Diagnosis(f"I could not look: {refusal}")
        except Exception as error:  # the page goes out all the same
            log.exception("an alert's diagnosis failed")
            diagnosis = Diagnosis(f"My diagnosis failed ({type(error).__name__}).")
        finding = Finding(
            "Firing", Ref("Alert", namespace[:63], title), "", command="ask me here", infrastructure=not namespace
        )
        if diagnosis.findings and not diagnosis.surveyed:
            finding = diagnosis.findings[0]
        # That the pods look fine does not make the alert wrong, so its own words come first then.
        cause = (
            f"{title}: {diagnosis.verdict}"
            if finding.code != "Firing"
            else f"{title} is firing: {said or 'no summary'}. From the cluster: {diagnosis.verdict}"
        )
        finding = replace(
            finding, cause=cause, evidence=(*filter(None, [said and f"Alert: {said}"]), *finding.evidence)
        )
        return Fault(source, f"{source} {namespace} {title}", channel, finding, notice.priority, diagnosis, source)

    async def receive(self, cluster_name: str, notification: Notification) -> int:
        """Returns how many of its alerts had no channel to go to."""
        name = cluster_name or next(
            (each.labels["cluster"] for each in notification.alerts if each.labels.get("cluster") in self.clusters.all),
            "",
        )
        if name not in self.clusters.all and (name or len(self.clusters.all) > 1):
            raise Refusal("Name a configured cluster in the URL, as in /alerts?cluster=NAME, or in a cluster label.")
        cluster = self.clusters[name] if name else self.clusters.default
        source = f"alertmanager {hashlib.sha256(notification.group_key.encode(errors='replace')).hexdigest()[:16]}"

        def place(notice: Notice) -> tuple[str, str]:
            return notice.labels.get("namespace", ""), notice.labels.get("alertname", "")

        faults, dropped = [], 0
        for (namespace, _), group in groupby(
            sorted((each for each in notification.alerts if each.status == "firing"), key=place), place
        ):
            notices = sorted(group, key=lambda notice: notice.priority)
            channels = self.settings.alert_channels(cluster.name, namespace)
            dropped += len(notices) * (not channels)
            faults += [await self._fault(cluster, channel, source, notices[0]) for channel in channels]
        rules = self.alerter.rules.model_copy(update={"resolve_after": 0})  # Alertmanager has done the waiting

        def change(known: list[Alert]) -> list[Alert]:
            own = [alert for alert in known if alert.group == source]
            return grouping.advance(own, cluster.name, faults, lambda *_: True, time.time(), rules, digests=False)

        if await self.alerter.update(cluster.name, change, faults):
            self.alerter.keep_offering(cluster.name, faults)
        return dropped
