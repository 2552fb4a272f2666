"""The changes layer in this process, with no Slack, for tests that need to race or to hold it still."""

from contextlib import aclosing, asynccontextmanager

from agents.cluster.objects import Ref
from agents.remedies import REMEDY
from bot.background import Background
from bot.changes.approval import Approvals
from bot.changes.authority import Authority
from bot.changes.follower import Follower
from bot.changes.ledger import Ledger
from bot.changes.plan import Origin, Person, Thread
from bot.changes.planning import Planner
from bot.changes.verification import Verifier
from bot.clusters import Clusters
from bot.settings import Settings
from bot.store.database import Database
from bot.store.tables import plans
from tests.support import bots
from tests.support.lab import WRITER, eventually

ANA, BEN, CAL = (Person(id=user, name=user[2:].lower()) for user in (bots.ANA, bots.BEN, bots.CAL))
CHANNEL = "C0ALL"


class Changes:
    def __init__(self, config, clusters, database):
        self.database, self.ledger, self.background = database, Ledger(database), Background()
        self.planner, self.authority = Planner(config, clusters, self.ledger), Authority(config, clusters, self)
        self.approvals = Approvals(self.ledger, self.planner, self.authority)
        self.verifier = Verifier(config.changes, clusters, self.ledger, self.planner)
        self.follower = Follower(self.ledger, self.verifier, self.approvals.resume, self, self.background)

    async def show(self, plan):
        return None

    async def member(self, user):
        return Person(id=user, name=user[2:].lower())

    async def email(self, user):
        return f"{user[2:].lower()}@example.test"

    async def propose(self, action, kind, namespace, name, thread="1.0", **details):
        remedy = REMEDY.validate_python({"action": action, "target": Ref(kind, namespace, name), **details})
        return (
            await self.planner.propose(
                remedy, Origin(cluster="lab", thread=Thread(CHANNEL, thread), requester=CAL, reason="test")
            )
        )[0]

    async def approve(self, plan, person=ANA):
        await self.approvals.approve(CHANNEL, plan.id, person)
        return await self.ledger.get(plan.id)

    async def reaches(self, plan, *states, seconds=90):
        async def there():
            await self.follower.sweep()
            now = await self.ledger.get(plan.id)
            assert now.state in states, now.story
            return now

        return await eventually(there, seconds, every=0.2)

    async def skip_lease(self, plan):
        async with self.database.engine.begin() as connection:
            await connection.execute(
                plans.update().where(plans.c.id == plan.id, plans.c.due.is_not(None)).values(due=0)
            )

    async def events(self, plan):
        return [entry.event for entry in await self.ledger.trail.about([plan.id])]


@asynccontextmanager
async def changes(kubeconfig, database_url, namespaces=("*",), writer=WRITER, **rules):
    config = Settings.model_validate(
        bots.settings(
            clusters={"lab": {"kubeconfig": str(kubeconfig), "writeAs": writer}},
            channels={CHANNEL: {"namespaces": list(namespaces), "clusterWide": True}},
            changes={"stableFor": 1} | rules,
        )
    ).with_default_cluster("lab")
    async with aclosing(Clusters(config)) as clusters, aclosing(Database(database_url)) as database:
        async with database.starting():
            pass
        yield (layer := Changes(config, clusters, database))
        await layer.background.stop(5)
