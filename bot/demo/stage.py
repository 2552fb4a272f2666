"""Where the demo and the evaluations run: a throwaway cluster, or a new namespace in the user's own."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bot.demo.cluster import throwaway_cluster
from bot.demo.programs import Progress


@dataclass(frozen=True)
class Stage:
    context: str | None
    namespace: str
    image: str


@contextmanager
def stage(context: str | None, image: str | None, progress: Progress) -> Iterator[Stage]:
    if context:
        yield Stage(context, f"firstfive-demo-{secrets.token_hex(2)}", image or "busybox:1.37")
        return
    with throwaway_cluster(progress) as cluster:
        os.environ["KUBECONFIG"] = str(cluster.kubeconfig)
        yield Stage(None, "shop", "registry.test/app:v1")
