"""Who may approve what. Deny by default, decided when the button is clicked."""

from dataclasses import dataclass
from typing import Protocol

from agents.cluster.kinds import KINDS
from agents.cluster.scope import Scope
from agents.errors import Refusal
from bot.changes.access import may
from bot.changes.plan import Person, Plan
from bot.clusters import Clusters
from bot.settings import Settings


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
            and (
                person.id in grant.users
                or any([await self.directory.is_in(group, person.id) for group in grant.groups])
            )
        ]
        return Scope(
            tuple(name for grant in grants for name in grant.namespaces), any(grant.cluster_wide for grant in grants)
        )

    async def require_approver(self, person: Person, plan: Plan) -> None:
        scope = await self.scope_of(person, plan.origin.cluster)
        if not scope.allows(plan.target.namespace):
            place = f"namespace {plan.target.namespace}" if plan.target.namespace else "nodes (clusterWide: true)"
            raise Refusal(
                f"You are not an approver for {place}. "
                f"Ask one to click, or to add {person.id} under approvers in firstfive.yaml."
            )

    async def require_kubernetes_access(self, person: Person, plan: Plan) -> None:
        """Optionally, the approver must be able to make the change as themselves."""
        if not (self.settings.changes.require_kubernetes_access and plan.request):
            return
        email, request, target = await self.directory.email(person.id), plan.request, plan.target
        needs = {("create", "Pod", each.pod.namespace, "", "eviction") for each in request.evictions}
        needs |= {("create", "Job", target.namespace, "", "")} if request.job else set()
        needs |= {("patch", target.kind, target.namespace, target.name, "")} if request.patch else set()
        for verb, kind, namespace, name, part in needs:
            if not await may(
                self.clusters[plan.origin.cluster], verb, KINDS[kind], namespace, name, subresource=part, user=email
            ):
                raise Refusal(
                    f"Kubernetes does not let {email} {verb} {part or KINDS[kind].plural} there. "
                    "Ask someone whom it does."
                )
