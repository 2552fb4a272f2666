import os
from contextlib import AsyncExitStack

import pytest
from hypothesis import settings

from bot.demo.programs import NoBuild
from tests.support import bots, servers
from tests.support.lab import new_lab
from tests.support.model import Model
from tests.support.proxy import Proxy

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
_STARTS_SOMETHING = {"start_lab", "postgres", "slack"}

# No test may reach a real model, workspace or cluster through the developer's environment.
for name in [
    name
    for name in os.environ
    if name.startswith(("SLACK_", "GOOGLE_", "GEMINI_", "OPENAI_", "ANTHROPIC_", "FIRSTFIVE_", "OTEL_"))
]:
    del os.environ[name]
os.environ |= {"KUBECONFIG": os.devnull, "DATABASE_URL": ""}


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="rewrite the recorded evidence from the live cluster")
    parser.addoption("--full", action="store_true", help="run the chaos test at full size")


def pytest_collection_modifyitems(items):
    for item in items:
        if _STARTS_SOMETHING & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def start_lab():
    async def start(stack):
        try:
            return await stack.enter_async_context(new_lab())
        except NoBuild as why:
            pytest.skip(str(why))

    return start


@pytest.fixture(scope="session")
async def lab(start_lab):
    async with AsyncExitStack() as stack:
        lab = await start_lab(stack)
        await lab.namespaces(*bots.NAMESPACES, "read-only")
        yield lab


@pytest.fixture(scope="session")
async def account(lab):
    """The chart's own service account: whatever passes with it shows that its RBAC is enough."""
    writes = {"namespaces": bots.NAMESPACES, "nodes": True}
    return await lab.install(
        {"replicas": 0, "writes": writes, "config": {"changes": {"requireKubernetesAccess": True}}}
    )


@pytest.fixture(scope="session")
def unused_namespaces():
    return list(bots.NAMESPACES)


@pytest.fixture
async def new_namespace(lab, unused_namespaces):
    taken = []
    yield lambda: taken.append(unused_namespaces.pop(0)) or taken[-1]
    for each in taken:  # crash loops that are left running would slow every later test
        await lab.kubectl(each, "delete deployments,statefulsets,daemonsets,cronjobs,jobs,pods,pdb --all --wait=false")


@pytest.fixture
def namespace(new_namespace):
    return new_namespace()


@pytest.fixture
async def slack():
    async with bots.workspace() as slack:
        yield slack


@pytest.fixture
async def model():
    async with Model().serving() as model:
        yield model


@pytest.fixture
async def proxy(account, tmp_path):
    async with Proxy().serving(account, tmp_path) as proxy:
        yield proxy


@pytest.fixture(scope="session")
async def postgres():
    async with servers.postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
async def database_url(request, postgres, tmp_path):
    return f"sqlite:///{tmp_path}/firstfive.db" if request.param == "sqlite" else await postgres.new_database()
