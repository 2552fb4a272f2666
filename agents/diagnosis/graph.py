"""Walks from an object to the deepest cause, applying the checks on the way. Pure."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from agents.cluster.kinds import KINDS, ROLLOUT_KINDS
from agents.cluster.objects import (
    Obj,
    Ref,
    condition,
    config_maps_of,
    controller_of,
    created,
    dig,
    is_deleting,
    name_of,
    namespace_of,
    owned_by,
    ref_of,
    template_of,
)
from agents.cluster.queries import Select
from agents.cluster.readiness import is_finished, is_ready, pods_query, readiness, ready_pods, wanted_pods
from agents.cluster.revisions import history, history_query
from agents.diagnosis import custom
from agents.diagnosis.checks import (
    admission,
    conditions,
    jobs,
    lifecycle,
    policies,
    ports,
    rollouts,
    routes,
    scaling,
    services,
    volumes,
)
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding
from agents.diagnosis.history import blame_config, blame_revision, stale_config
from agents.diagnosis.pods import examine_pods
from agents.diagnosis.track_record import Releases

_DEEPEST = 5
log = logging.getLogger(__name__)


def worst(findings: Iterable[Finding | None]) -> Finding | None:
    faults = [finding for finding in findings if finding and finding.is_fault]
    return min(faults, key=lambda finding: finding.severity != "critical", default=None)


@dataclass(frozen=True)
class Walk:
    evidence: Evidence
    trail: tuple[Ref, ...] = ()

    def examine(self, obj: Obj, path: str = "") -> list[Finding]:
        """What is wrong with the object, or with what it needs. `path` narrows a route to one URL."""
        ref = ref_of(obj)
        if ref in self.trail or len(self.trail) > _DEEPEST:
            return []
        try:
            return replace(self, trail=(*self.trail, ref))._findings(obj, path)
        except Exception as error:  # one odd object must not cost the answer about all the others
            log.exception("a check failed")
            self.evidence.unchecked[str(ref)] = f"one of my checks failed on it ({type(error).__name__})"
            return []

    def _findings(self, obj: Obj, path: str) -> list[Finding]:
        ref, evidence = ref_of(obj), self.evidence
        found: Iterable[Finding | None]
        match ref.kind if obj["apiVersion"] == getattr(KINDS.get(ref.kind), "api", "") else "":
            case "Deployment" | "StatefulSet" | "DaemonSet":
                found = self._rollout(obj)
            case "Pod":
                found = examine_pods(evidence, ref, [obj], self._service_fault)
            case "Job":
                found = self._job(obj)
            case "CronJob":
                found = self._cron_job(obj)
            case "Service":
                found = self._service(obj)
            case "Ingress" | "HTTPRoute":
                found = self._route(obj, path)
            case "PersistentVolumeClaim":
                found = [volumes.check(evidence, obj)]
            case "HorizontalPodAutoscaler":
                found = [scaling.autoscaler(evidence, obj)]
            case "PodDisruptionBudget":
                found = [scaling.budget(obj, "warning")]
            case "Node":
                found = self._node(obj)
            case "Namespace":
                found = [conditions.namespace(obj)]
            case "ConfigMap":
                users = [
                    each
                    for each in services.workloads_in(evidence, ref.namespace)
                    if ref.name in config_maps_of(template_of(each))
                ]
                found = [finding for each in users[:3] for finding in self.examine(each)]
            case "PersistentVolume":
                found = [volumes.unbound(obj)]
            case "ResourceQuota":
                found = [admission.used_up(obj)]
            case "NetworkPolicy":
                found = []
            case _:
                found = [custom.check(evidence, obj, lambda other: worst(self.examine(other)))]
        held = lifecycle.held_by_finalizers(evidence, obj) if ref.kind not in ("Pod", "PersistentVolumeClaim") else None
        return [finding for finding in (*found, held) if finding]

    def surroundings(self, workload: Obj) -> Iterator[Finding | None]:
        """What serves, scales and guards a workload. These matter when it is asked about, not when it is a step."""
        evidence, namespace, template = self.evidence, namespace_of(workload), template_of(workload)
        served: set[int | str] = set()
        fronts = [each for each in evidence.select("Service", namespace) if services.fronts(each, template)]
        for service in fronts:
            yield from services.check(evidence, service)
            yield from ports.check(service, template)
            served |= self.served_ports(service, workload)
        for ingress in evidence.select("Ingress", namespace):
            for backend in routes.backends(ingress):
                if backend.service in map(name_of, fronts):
                    yield routes.broken_backend(evidence, ingress, backend)
        for hpa in evidence.select("HorizontalPodAutoscaler", namespace):
            if scaling.is_meant_for(hpa, workload) and (fault := scaling.autoscaler(evidence, hpa)):
                yield fault if scaling.scales(hpa, workload) or fault.code == "AutoscalerTargetMissing" else None
        budgets = scaling.budgets_over(evidence, workload)
        yield scaling.overlapping(budgets, workload)
        yield from (scaling.budget(each, "info") for each in budgets)
        yield from policies.around(evidence, workload, served)

    @staticmethod
    def served_ports(service: Obj, workload: Obj) -> set[int | str]:
        offered = dig(service, "spec.ports", [])
        numbers = {number for port in offered if (number := ports.target_port(port, template_of(workload)))}
        return numbers | {port for port in policies.ports_of(workload) if isinstance(port, str)} if numbers else set()

    def owner(self, obj: Obj) -> Obj:
        """The workload that people know a pod or ReplicaSet by."""
        controller = controller_of(obj)
        if not controller or controller["kind"] not in (*ROLLOUT_KINDS, "ReplicaSet", "Job"):
            return obj
        parent = self.evidence.get(controller["kind"], namespace_of(obj), controller["name"])
        top = self.owner(parent) if parent else obj
        return obj if top["kind"] == "ReplicaSet" else top

    def behind(self, service: Obj) -> list[Obj]:
        if not dig(service, "spec.selector"):
            return []
        workloads = services.workloads_in(self.evidence, namespace_of(service))
        found = [each for each in workloads if services.fronts(service, template_of(each))]
        bare = [] if found else services.pods_behind(self.evidence, service)
        return (found or sorted(bare, key=is_ready))[:3]

    def _rollout(self, workload: Obj) -> Iterator[Finding | None]:
        evidence, ref = self.evidence, ref_of(workload)
        revisions = history(workload, evidence.found(history_query(workload)))
        listing = evidence.found(pods_query(workload))
        pods = [pod for pod in listing if owned_by(pod, workload) or any(each.made(pod) for each in revisions)]
        if readiness(workload).state == "current":
            # Pods that were evicted long ago linger until they are collected.
            pods = [pod for pod in pods if not is_finished(pod) or is_deleting(pod) or evidence.age(pod) < 3600]
        pods.sort(key=lambda pod: (not (revisions and revisions[0].made(pod)), -created(pod).timestamp()))
        releases = Releases(evidence, workload, revisions, pods)
        found: list[Finding] = []
        if readiness(workload).state != "current" and (revisions or ref.kind != "Deployment"):
            creator = revisions[0].source if ref.kind == "Deployment" else workload
            short = ref.kind == "Deployment" or len(pods) < wanted_pods(workload)
            if short and (refused := admission.check(evidence, workload, creator)):
                found.append(blame_revision(rollouts.in_context(refused, workload, revisions, pods), releases))

        def with_history(finding: Finding, pod: Obj) -> Finding:
            if is_deleting(pod) and dig(workload, "spec.strategy.type") == "Recreate":
                return finding.explains(f"{ref.name}'s Recreate strategy starts no new pod until the old one is gone")
            if not revisions:
                return finding
            if revisions[0].made(pod):
                finding = rollouts.in_context(finding, workload, revisions, pods)
                edited = blame_config(evidence, finding, pod, revisions[0].source)
                return edited if edited != finding else blame_revision(finding, releases, pod)
            if (
                ref.kind == "StatefulSet"
                and finding.severity == "critical"
                and not any(map(revisions[0].made, pods[:1]))
            ):
                cause = f"{finding.cause} Pod {name_of(pod)} is on an old revision, and a StatefulSet never replaces "
                return replace(finding, cause=cause + "a pod that is not ready: delete it.", remedy=None)
            return finding

        found += examine_pods(evidence, ref, pods, self._service_fault, with_history)
        found += rollouts.check(evidence, workload)
        counts = f"{ref.kind} {ref.name}: {ready_pods(workload)} of {wanted_pods(workload)} pods ready"
        yield from (replace(each, evidence=(*each.evidence, counts)) if each.object == ref else each for each in found)
        if not any(each.is_fault or each.severity == "starting" for each in found) and listing.known:
            yield rollouts.unexplained(evidence, workload)
            yield next((stale_config(evidence, workload, pod) for pod in pods[-1:]), None)

    def _job(self, job: Obj) -> Iterator[Finding | None]:
        evidence, ref = self.evidence, ref_of(job)
        if condition(job, "Complete", "True"):
            return
        pods = sorted(evidence.found(pods_query(job)), key=created, reverse=True)
        failure = jobs.failure(job)
        relevant = [pod for pod in pods if failure or not is_finished(pod)] or pods[:1]
        found = examine_pods(evidence, ref, relevant, self._service_fault)
        deeper = worst(found)
        if failure and failure.code == "JobFailed" and deeper:
            yield replace(deeper.explains(jobs.failed_how(job), *failure.evidence), lasting=True)
        elif failure:
            yield failure
        elif held := jobs.held(evidence, job, pods):
            yield held
        else:
            yield from found if pods else [admission.check(evidence, job, job)]

    def _cron_job(self, cron: Obj) -> Iterator[Finding | None]:
        evidence = self.evidence
        runs = sorted((job for job in evidence.select("Job", namespace_of(cron)) if owned_by(job, cron)), key=created)
        timing = jobs.schedule(evidence, cron)
        last = worst(self.examine(runs[-1])) if runs else None
        if timing and timing.code == "RunMissed":
            timing = admission.check(evidence, cron, cron) or timing
        if last:
            yield replace(last.explains(f"CronJob {name_of(cron)}'s latest run is failing"), lasting=True)
        yield timing

    def _service(self, service: Obj) -> Iterator[Finding | None]:
        evidence = self.evidence
        yield from services.check(evidence, service)
        if not dig(service, "spec.selector"):
            return
        pods, workloads = services.pods_behind(evidence, service), self.behind(service)
        if (
            pods.none
            and not workloads
            and all(evidence.select(kind, namespace_of(service)).known for kind in ROLLOUT_KINDS)
        ):
            yield services.selects_nothing(evidence, service)
        serving = any(map(is_ready, pods))
        for workload in workloads:
            yield from ports.check(service, template_of(workload))
            for finding in self.examine(workload):
                down = finding.is_fault and not serving
                yield finding.explains(f"Service {name_of(service)} has no ready endpoints") if down else finding
            yield from policies.around(evidence, workload, self.served_ports(service, workload))
        if len({dig(controller_of(pod), "name", name_of(pod)).rsplit("-", 1)[0] for pod in pods}) > 1 < len(workloads):
            yield services.spread_over(service, workloads)

    def _service_fault(self, service: Obj, client: Obj) -> Finding | None:
        """Why a client cannot use a Service, if it cannot."""
        for server in self.behind(service):
            if blocked := policies.between(self.evidence, client, server, self.served_ports(service, server)):
                return blocked
        findings = self.examine(service)
        found = [
            finding
            for finding in findings
            if finding.severity == "critical"
            and (
                finding.object.kind == "Service" or not any(map(is_ready, services.pods_behind(self.evidence, service)))
            )
        ]
        return worst(found) or next((finding for finding in findings if finding.suspected), None)

    def _route(self, route: Obj, url: str) -> Iterator[Finding | None]:
        backends = routes.backends(route)
        if url:
            backends = routes.serving(backends, url)
            if not backends:
                yield routes.no_rule(route, url)
        for backend in backends[:8]:
            if broken := routes.broken_backend(self.evidence, route, backend):
                yield broken
            elif service := self.evidence.get("Service", backend.namespace, backend.service):
                start = f"{route['kind']} {name_of(route)} sends {backend.host}{backend.path} to {backend.service}"
                yield from (
                    each.explains(start) if each.severity == "critical" else each for each in self.examine(service)
                )
        yield from routes.check(self.evidence, route)

    def _node(self, node: Obj) -> Iterator[Finding | None]:
        yield from conditions.node(self.evidence, node)
        if dig(node, "spec.unschedulable"):  # a drain is under way, so say what holds it up
            pods = self.evidence.found(Select(KINDS["Pod"], fields=f"spec.nodeName={name_of(node)}"))
            budgets = {ref_of(each): each for pod in pods for each in scaling.budgets_over(self.evidence, pod)}
            yield from (scaling.budget(each, "warning") for each in budgets.values())
