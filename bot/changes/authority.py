"""Who may approve what. Deny by default, decided when the button is clicked."""

import json
from dataclasses import dataclass
from typing import Protocol

from agents.cluster.kinds import KINDS
from agents.cluster.scope import Scope
from agents.errors import Refusal
from bot.changes.plan import Person, Plan
from bot.clusters import Clusters
from bot.settings import Settings

_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"


class Directory(Protocol):
    """Both raise `Refusal` when Slack cannot say."""

    async def is_in(self, group: str, user: str) -> bool: ...

    async def email(self, user: str) -> str: ...


@dataclass(frozen=True)
class Authority:
    settings: Settings
    clusters: Clusters
    directory: Directory

    async def scope_of(self, person: Person, cluster: str) -> Scope:
        """Everything that this person may approve in a cluster."""
        grants = [
            grant
            for grant in self.settings.approvers
            if cluster in (grant.clusters or [cluster])
            and (person.id in grant.users or any([await self.directory.is_in(group, person.id) for group in grant.groups]))
        ]
        return Scope(tuple(name for grant in grants for name in grant.namespaces), any(grant.cluster_wide for grant in grants))

    async def require_approver(self, person: Person, plan: Plan) -> None:
        scope = await self.scope_of(person, plan.origin.cluster)
        if not scope.allows(plan.target.namespace):
            place = f"namespace {plan.target.namespace}" if plan.target.namespace else "nodes (clusterWide: true)"
            raise Refusal(f"You are not an approver for {place}. Ask one to click, or to add {person.id} under approvers in firstfive.yaml.")

    async def require_kubernetes_access(self, person: Person, plan: Plan) -> None:
        """Optionally, the approver must be able to make the change as themselves."""
        if not (self.settings.changes.require_kubernetes_access and plan.request):
            return
        email, kind, request = await self.directory.email(person.id), KINDS[plan.target.kind], plan.request
        needs = [{"verb": "create", "resource": "pods", "subresource": "eviction", "namespace": each.pod.namespace} for each in request.evictions]
        if request.job:
            needs.append({"verb": "create", "group": "batch", "resource": "jobs", "namespace": plan.target.namespace})
        if request.patch:
            where = {"namespace": plan.target.namespace, "name": plan.target.name}
            needs.append({"verb": "patch", "group": kind.group, "resource": kind.plural, **where})
        for need in {json.dumps(each): each for each in needs}.values():
            spec = {"user": email, "groups": ["system:authenticated"], "resourceAttributes": need}
            review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}
            connection = self.clusters[plan.origin.cluster].reads
            async with connection.open(_REVIEWS, {"dryRun": "All"}, {"Content-Type": "application/json"}, method="POST", body=review) as reply:
                if not (await reply.json())["status"]["allowed"]:
                    raise Refusal(f"Kubernetes does not let {email} {need['verb']} {need['resource']} there. Ask someone whom it does.")
