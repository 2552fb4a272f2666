"""The freeze switch: while it is on, nothing in its namespaces can be approved or sent."""

from sqlalchemy import select

from agents.cluster.scope import Scope
from agents.errors import Refusal
from bot.changes.authority import Authority
from bot.changes.ledger import Ledger
from bot.changes.plan import Person, Thread
from bot.store.audit import Entry
from bot.store.tables import freezes


def _named(patterns: list[str]) -> str:
    return ", ".join(each or "nodes" for each in patterns)


async def switch(
    ledger: Ledger, authority: Authority, person: Person, cluster: str, thread: Thread, *, on: bool, namespace: str = ""
) -> str:
    """Within what both the channel sees and the person may approve. A pattern covers another if it matches its text."""
    channel, own = authority.settings.channels[thread.channel].scope, await authority.scope_of(person, cluster)
    async with ledger.transaction() as transaction:
        connection = transaction.connection
        frozen = list(await connection.scalars(select(freezes.c.namespaces).where(freezes.c.cluster == cluster)))
        asked = [namespace] if namespace else [*channel.namespaces, *own.namespaces, "", *([] if on else frozen)]
        allowed = [each for each in dict.fromkeys(asked) if channel.allows(each) and own.allows(each)]
        if not allowed:
            raise Refusal(
                f"Only an approver for {namespace or channel} can do that. Ask one, or add {person.id} under approvers."
            )
        changed = [each for each in allowed if (each in frozen) != on]
        for pattern in changed:
            row = {"cluster": cluster, "namespaces": pattern}
            await connection.execute(
                freezes.insert().values(by=str(person), **row) if on else freezes.delete().filter_by(**row)
            )
            entry = Entry(
                event="frozen" if on else "unfrozen",
                cluster=cluster,
                namespace=pattern,
                title=f"{'Freeze' if on else 'Unfreeze'} {_named([pattern])}",
                actor_id=person.id,
                actor_name=person.name,
                channel=thread.channel,
                thread=thread.ts,
            )
            await ledger.trail.append(connection, entry)
        for plan in await transaction.pending_in(cluster):
            if (frozen_by := await transaction.frozen_by(plan) or "") != plan.frozen_by:
                await transaction.save(plan.but(frozen_by=frozen_by), redraw=True)
    if on:
        return f"Changes to {_named(allowed)} in {cluster} are frozen. An approver can say “unfreeze”."
    rest = [
        each
        for each in frozen
        if each not in changed and (channel.allows(each) or any(map(Scope((each,)).allows, allowed)))
    ]
    lifted = (
        f"Changes to {_named(changed)} in {cluster} are allowed again."
        if changed
        else "There was no such freeze to lift."
    )
    return lifted + (f" Still frozen: {_named(rest)}." if rest else "")
