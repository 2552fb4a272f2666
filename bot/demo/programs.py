"""Unpacks the throwaway cluster's programs into a private cache. The host's packages are never touched."""

import asyncio
import fcntl
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

import rattler
from rattler.exceptions import GatewayError, InstallerError, SolverError

from agents.errors import Refusal

OWN_CLUSTER = "Use a cluster of your own (kind, Docker Desktop): firstfive demo --context NAME"
KUBERNETES = ("kubernetes-server=1.34", "kubernetes-node=1.34", "kubernetes-client=1.34", "etcd")
NODE_TOOLS = ("runc", "cni-plugins", "socat", "util-linux", "openssl")
# conda-forge has neither of these.
FROM_APT = {"containerd": "containerd", "busybox": "busybox-static"}

Progress = Callable[[str], None]


class NoBuild(Refusal):
    """conda-forge has no build of a program for this processor."""


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "firstfive"


def _lock(name: str) -> TextIO:
    """Held until it is closed, so that two first runs do not unpack into one folder."""
    cache().mkdir(parents=True, exist_ok=True)
    fcntl.flock(lock := (cache() / f"{name}.lock").open("w"), fcntl.LOCK_EX)
    return lock


async def from_conda_forge(name: str, packages: Sequence[str], progress: Progress) -> Path:
    """The folder that holds these packages, fetched on first use."""
    prefix = cache() / name
    with await asyncio.to_thread(_lock, name):
        done = prefix / ".complete"
        if done.exists() and done.read_text() == " ".join(packages):
            return prefix
        progress(f"Downloading {name} from conda-forge into {prefix} (first run only)")
        try:
            records = await rattler.solve(
                ["conda-forge"],
                packages,
                gateway=rattler.Gateway(cache_dir=cache() / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(records, prefix, cache_dir=cache() / "packages", show_progress=False)
        except SolverError as error:
            raise NoBuild(f"conda-forge has no {name} for {platform.machine()}. {OWN_CLUSTER}") from error
        except (GatewayError, InstallerError) as error:
            raise Refusal(f"Could not download {name} from conda-forge ({error}). Check the network.") from error
        done.write_text(" ".join(packages))
    return prefix


def from_apt(name: str, packages: Sequence[str], progress: Progress) -> Path:
    """Downloads with a package index of our own, and unpacks without installing. Does nothing without apt."""
    prefix = cache() / name
    with _lock(name), tempfile.TemporaryDirectory(dir=cache()) as scratch:
        if prefix.exists() or not shutil.which("apt-get"):
            return prefix
        progress(f"Downloading {' and '.join(packages)} into {prefix} (first run only)")
        Path(scratch, "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}"]
        try:
            for command in ([*apt, "update"], [*apt, "download", *packages]):
                subprocess.run(command, cwd=scratch, check=True, capture_output=True, text=True)
        except subprocess.CalledProcessError as error:
            raise Refusal(f"apt could not download {name}: {error.stderr.strip()}. {OWN_CLUSTER}") from error
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, f"{scratch}/root"], check=True)
        Path(scratch, "root").rename(prefix)
    return prefix


async def search_path(progress: Progress) -> str:
    """A PATH that holds every program the cluster needs."""
    conda = await from_conda_forge("kubernetes", KUBERNETES + NODE_TOOLS, progress)
    unpacked = await asyncio.to_thread(from_apt, "containerd", list(FROM_APT.values()), progress)
    folders = [conda / "bin", conda / "sbin", unpacked / "usr/bin", unpacked / "bin", conda / "lib/cni"]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if missing := [package for program, package in FROM_APT.items() if not shutil.which(program, path=path)]:
        raise Refusal(f"The throwaway cluster needs {' and '.join(missing)} on PATH. {OWN_CLUSTER}")
    return path
