"""Real PostgreSQL, Prometheus and Alertmanager, on loopback."""

import asyncio
import itertools
import os
import shutil
import tempfile
from contextlib import asynccontextmanager

import aiohttp
import yaml

from bot.demo.cluster import free_port
from bot.demo.programs import from_apt, from_conda_forge
from tests.support.lab import eventually, run


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self._folder, self.port, self._numbers = programs, folder, free_port(), itertools.count()

    async def _own(self, program, *arguments):
        # It refuses to run as root, so it gets a user namespace in which we are somebody else.
        await run(
            *["unshare", "--user", "--map-user=1000"] * (os.geteuid() == 0),
            self.programs / program,
            "-D",
            self._folder,
            *arguments,
        )

    async def control(self, action, mode="fast"):
        options = f"-p {self.port} -k {self._folder} -c listen_addresses=127.0.0.1 -c fsync=off -c max_connections=200"
        await self._own("pg_ctl", action, "-w", "-m", mode, "-l", f"{self._folder}/log", "-o", options)

    async def new_database(self):
        url, name = f"postgresql://firstfive@127.0.0.1:{self.port}", f"test{next(self._numbers)}"
        await run(self.programs / "psql", f"{url}/postgres", "-c", f"CREATE DATABASE {name}")
        return f"{url}/{name}"


@asynccontextmanager
async def postgres():
    programs = await from_conda_forge("postgresql", ["postgresql"], print) / "bin"
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(programs, folder)
        await server._own("initdb", "-U", "firstfive", "-A", "trust", "-E", "UTF8", "--no-sync")
        await server.control("start")
        try:
            yield server
        finally:
            await server.control("stop", "immediate")


@asynccontextmanager
async def monitoring(program, config, folder, *flags):
    """`program` is prometheus or prometheus-alertmanager. Gives its address."""
    prefix = await asyncio.to_thread(from_apt, "monitoring", ["prometheus", "prometheus-alertmanager"], print)
    address = f"127.0.0.1:{free_port()}"
    (file := folder / f"{program}.yaml").write_text(yaml.safe_dump(config))
    # Debian's Alertmanager looks for its templates in /usr/share alone, so it gets a private view of that.
    with_templates = ["unshare", "-rm", "sh", "-c", f'mount --bind {prefix}/usr/share /usr/share; exec "$@"', "-"]
    process = await asyncio.create_subprocess_exec(
        *with_templates,
        shutil.which(program, path=f"{prefix}/usr/bin:{os.environ['PATH']}"),
        f"--config.file={file}",
        f"--web.listen-address={address}",
        *flags,
        stderr=(folder / f"{program}.log").open("w"),
    )

    async def ready():
        try:
            async with aiohttp.ClientSession() as session, session.get(f"http://{address}/-/ready") as response:
                return response.status == 200
        except aiohttp.ClientError:
            assert process.returncode is None, (folder / f"{program}.log").read_text()

    try:
        await eventually(ready, every=0.2)
        yield f"http://{address}"
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
