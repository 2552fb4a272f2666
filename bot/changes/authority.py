"""Who may approve what. Deny by default, decided when the button is clicked."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from agents.cluster.kinds import KINDS
from agents.cluster.scope import Scope
from agents.diagnosis.findings import listed
from agents.errors import Refusal
from bot.changes.access import may
from bot.changes.plan import Person, Plan
from bot.clusters import Clusters
from bot.settings import Settings

_MOST_NAMED = 8


class NeedsSomeoneElse(Refusal):
    """This person's click does not count, but another's would."""


class Directory(Protocol):
    """Each raises `Refusal` when Slack cannot say."""

    async def member(self, user: str) -> Person: ...

    async def members_of(self, group: str) -> list[str]: ...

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
                or any([person.id in await self.directory.members_of(group) for group in grant.groups])
            )
        ]
        return Scope(
            tuple(name for grant in grants for name in grant.namespaces), any(grant.cluster_wide for grant in grants)
        )

    async def _approver_ids(self, plan: Plan) -> list[str]:
        ids: list[str] = []
        for grant in self.settings.approvers:
            if plan.origin.cluster in (grant.clusters or [plan.origin.cluster]) and grant.scope.allows(
                plan.target.namespace
            ):
                ids += grant.users
                for group in grant.groups:
                    with suppress(Refusal):
                        ids += await self.directory.members_of(group)
        return list(dict.fromkeys(ids))

    async def who_can_approve(self, plan: Plan, refused: Person) -> str:
        """A sentence that names those whose click would count."""
        barred = {person.id for person in (*plan.approvers, refused)}
        if not (self.settings.changes.self_approval and plan.self_approval):
            barred.add(plan.origin.requester.id)
        ids = [user for user in await self._approver_ids(plan) if user not in barred]
        # Guests and bots can be listed, and Slack refuses them here as it would at their click.
        people = await asyncio.gather(*map(self.directory.member, ids[:_MOST_NAMED]), return_exceptions=True)
        names = [f"@{person.name}" for person in people if isinstance(person, Person)]
        if not names:
            return "I know nobody who can approve it: add someone under approvers in firstfive.yaml."
        if len(ids) > _MOST_NAMED:
            names.append(f"{len(ids) - _MOST_NAMED} more")
        return f"{listed(names, len(names))} can approve it."

    async def require_approver(self, person: Person, plan: Plan) -> None:
        scope = await self.scope_of(person, plan.origin.cluster)
        if not scope.allows(plan.target.namespace):
            place = f"namespace {plan.target.namespace}" if plan.target.namespace else "nodes (clusterWide: true)"
            raise NeedsSomeoneElse(
                f"You are not an approver for {place}; firstfive.yaml would have to list {person.id} under approvers."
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
                raise NeedsSomeoneElse(f"Kubernetes does not let {email} {verb} {part or KINDS[kind].plural} there.")
