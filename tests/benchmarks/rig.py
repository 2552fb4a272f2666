"""What every benchmark runs on, and how it takes and prints its figures."""

import asyncio
import itertools
import statistics
import sys
import time
from contextlib import asynccontextmanager

from tests.support import bots
from tests.support.lab import eventually, manifest, run, service, workload

SHOP, QUESTION, CAUSE = "shop", "why is orders failing in shop?", "no queue is configured"
CHANNELS = [f"C0BENCH{number}" for number in range(40)]
DATABASES = ("SQLite", "PostgreSQL")
# Run as a parent, since a child's peak memory counts that of the process that it was forked from.
_PEAK = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=-3, check=True); print(r.getrusage(-1)[2])"
)


def report(what, ours, theirs=None, unit="ms", peer=""):
    scale = 1000 if unit == "ms" else 1
    against = f"   {peer}: {theirs * scale:,.0f} {unit}, which is {theirs / ours:.2f}x ours" if theirs else ""
    print(f"  {what:<52}{ours * scale:>9,.1f} {unit:<8}{against}", flush=True)


async def medians(*contenders, rounds=15, rest=0.3):
    """They take turns, so that a noisy moment hurts all alike. One that returns a number has timed itself."""
    samples = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for own, contender in zip(samples, contenders, strict=True):
            started = time.perf_counter()
            result = await contender()
            own.append(result if isinstance(result, float) else time.perf_counter() - started)
            await asyncio.sleep(rest)
    return [statistics.median(own[1:]) for own in samples]


async def peak_memory(*command, env):
    return int(await run(sys.executable, "-c", _PEAK, *command, env=env)) / 1024


class Rig:
    def __init__(self, lab, postgres, model, folder):
        self.lab, self.postgres, self.model, self.folder = lab, postgres, model, folder
        self._numbers, self._channels = itertools.count(), itertools.cycle(CHANNELS[:5])

    async def stock(self):
        await self.lab.namespaces(SHOP)
        self.account = await self.lab.install({"replicas": 0, "writes": {"namespaces": [SHOP]}})
        crash = f"seq 100 | sed 's/^/INFO step /'; echo FATAL {CAUSE}; exit 2"
        flags = manifest("v1", "ConfigMap", "flags", data={"n": "0"})
        await self.lab.apply(SHOP, workload("orders", run=crash), service("orders"), workload("web"), flags)

        async def crashed_twice():
            pods = (await self.lab.get(SHOP, "pods -l app=orders"))["items"]
            return [
                pod for pod in pods for each in pod["status"].get("containerStatuses", []) if each["restartCount"] > 1
            ]

        self.pod = (await eventually(crashed_twice, 90, every=1))[0]["metadata"]["name"]

    def new_folder(self):
        (folder := self.folder / str(next(self._numbers))).mkdir()
        return folder

    async def database(self, kind):
        return f"sqlite:///{self.new_folder()}/firstfive.db" if kind == "SQLite" else await self.postgres.new_database()

    @asynccontextmanager
    async def bot(self, database, env=None, **more):
        config = bots.settings(channels={each: {"namespaces": ["*"], "clusterWide": True} for each in CHANNELS}, **more)
        env = self.model.environment() | {"DATABASE_URL": await self.database(database)} | (env or {})
        async with bots.workspace() as slack:
            bot = bots.Bot(slack, self.new_folder(), config, self.account, env)
            try:
                yield await bot.start()
            finally:
                await bot.stop()

    def talk(self, bot):
        """In turn across channels, so that Slack's limit of a message a second is not what gets measured."""
        return bots.Conversation(bot.slack, next(self._channels))
