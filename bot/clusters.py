"""The configured clusters, each with its reading and its writing identity."""

from dataclasses import dataclass

from agents.cluster.connection import Connection
from agents.errors import Refusal
from bot import settings
from bot.settings import Settings


@dataclass(frozen=True)
class Cluster:
    name: str
    reads: Connection
    writes: Connection
    options: settings.Cluster


def _connect(name: str | None, options: settings.Cluster) -> Cluster:
    reads = writes = Connection(options.kubeconfig, options.context)
    if options.write_kubeconfig or options.write_context:
        writes = Connection(options.write_kubeconfig or options.kubeconfig, options.write_context)
    return Cluster(name or reads.context, reads, writes, options)


class Clusters:
    def __init__(self, config: Settings) -> None:
        found = [_connect(*each) for each in config.clusters.items()] or [_connect(None, settings.Cluster())]
        self.all = {cluster.name: cluster for cluster in found}
        self.default = found[0]

    def __getitem__(self, name: str) -> Cluster:
        if name not in self.all:
            raise Refusal(f"Cluster {name} is no longer in the configuration. Ask again.")
        return self.all[name]

    async def aclose(self) -> None:
        for cluster in self.all.values():
            await cluster.reads.aclose()
            await cluster.writes.aclose()
