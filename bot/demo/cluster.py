"""A throwaway real cluster. It lives as long as a pipe from this process, so even kill -9 leaves nothing behind."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agents.errors import Refusal
from bot.demo.programs import OWN_CLUSTER, Progress, search_path

NODE = Path(__file__).with_name("node.sh")


@dataclass(frozen=True)
class ThrowawayCluster:
    folder: Path
    path: str

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"


def free_port() -> int:
    """A closed connection lingers on it, so for a minute the kernel gives it to nobody else."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return int(probe.getsockname()[1])


@contextmanager
def throwaway_cluster(progress: Progress) -> Iterator[ThrowawayCluster]:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise Refusal(f"The throwaway cluster needs Linux and root, so try sudo. Or: {OWN_CLUSTER}")
    path = asyncio.run(search_path(progress))
    progress("Starting a one-node Kubernetes cluster")
    folder = Path(tempfile.mkdtemp(prefix="firstfive-"))
    node = subprocess.Popen(
        ["bash", NODE, "run", folder, str(free_port())],
        env={**os.environ, "PATH": path},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,  # Ctrl-C reaches only us, so that its clean-up is never cut short
    )
    assert node.stdout
    try:
        if (said := node.stdout.readline().strip()) != "ready":
            raise Refusal(f"The throwaway cluster did not start ({said}). {OWN_CLUSTER}")
        yield ThrowawayCluster(folder, path)
    finally:
        node.communicate()
