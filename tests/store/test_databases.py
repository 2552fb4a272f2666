"""Migrations, what earlier releases stored, retention, and backup and restore."""

import gzip
import sqlite3
import time
from contextlib import aclosing, closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from agents.cluster.objects import Ref
from agents.cluster.scope import Scope
from agents.diagnosis.findings import Finding
from agents.diagnosis.verdict import Diagnosis
from agents.errors import Refusal
from bot.changes.ledger import Ledger
from bot.changes.plan import Thread
from bot.incidents.desk import Job
from bot.incidents.memory import Memory
from bot.store import tables
from bot.store.database import Database
from bot.watch.faults import Alert, message
from tests.support import bots
from tests.support.bots import ANA, CAL, Bot, Conversation
from tests.support.changes import changes
from tests.support.lab import manifest, run

STORED = sorted(Path(__file__).with_name("stored").glob("v*"))


async def migrated(database):
    async with database.starting():
        await Memory(database).sessions.prepare_tables()


async def test_the_migrations_make_exactly_the_tables(database_url):
    def differences(connection):
        ours = {
            "version_table": "ff_version",
            "include_name": lambda name, kind, _: kind != "table" or name.startswith("ff_"),
        }
        return compare_metadata(MigrationContext.configure(connection, opts=ours), tables.metadata)

    async with aclosing(Database(database_url)) as database:
        await migrated(database)
        async with database.engine.begin() as connection:
            assert await connection.run_sync(differences) == []
            await connection.execute(text("UPDATE ff_version SET version_num = 'v999'"))
        with pytest.raises(Refusal, match="newer firstfive"):
            await migrated(database)


@pytest.mark.parametrize("password", ["made@up-rest", "made@up-rest/x", "a@b@up-rest"])
def test_an_at_sign_in_the_password_is_named_and_not_shown(password):
    with pytest.raises(Refusal, match="Write it as %40") as refusal:
        Database(f"postgresql://shop:{password}@127.0.0.1/shop")
    assert "up-rest" not in str(refusal.value)


async def test_a_past_incident_needs_every_namespace_that_it_read(tmp_path):
    unpack(STORED[0], tmp_path)
    async with aclosing(Database(f"sqlite:///{tmp_path}/firstfive.db")) as database:
        await migrated(database)
        memory, finding = Memory(database), Finding("CrashLoop", Ref("Deployment", "shop", "web"), "ledger refuses web")
        diagnosis = Diagnosis("", False, [finding], namespaces_read=frozenset({"shop", "billing"}))
        await memory.record(Thread("C0ALL", "1.0"), "lab", diagnosis)

        async def found(words, channel, *namespaces):
            return len(await memory.search(words, Thread(channel, "2.0"), ["lab"], Scope(namespaces)))

        assert [await found("ledger", "C1", "shop"), await found("ledger", "C1", "shop", "billing")] == [0, 1]
        # Format 1 did not record them, so its incidents stay with their channel.
        assert [await found("checkout", channel, "team-100") for channel in ("C1", "C0TEAM100")] == [0, 1]


def unpack(stored, folder):
    for dump in stored.glob("*.sql.gz"):
        with closing(sqlite3.connect(folder / dump.name.removesuffix(".sql.gz"))) as connection:
            connection.executescript(gzip.decompress(dump.read_bytes()).decode())


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
async def test_what_a_release_stored_opens_whole(stored, tmp_path):
    unpack(stored, tmp_path)
    async with aclosing(Database(f"sqlite:///{tmp_path}/firstfive.db")) as database:
        await migrated(database)
        ledger, memory = Ledger(database), Memory(database)
        async with database.engine.connect() as connection:
            (key,) = await connection.scalars(select(tables.plans.c.thread).distinct())
            (alert,) = await connection.scalars(select(tables.alerts.c.body))
        thread = Thread(*key.split(":"))
        done, waiting = await ledger.in_thread(thread)
        assert (done.state, done.can_undo, str(done.approvers[0])) == ("verified", True, f"@ana ({ANA})")
        assert (waiting.state, waiting.remedy.replicas) == ("pending", 3)
        assert await ledger.trail.verify(done.anchor) == (
            True,
            f"The trail is intact: 6 entries, ending at {waiting.anchor}. It holds {done.anchor}.",
        )
        assert (
            "cannot pull" in await memory.findings(thread) and (await memory.topic(thread)).about[0].name == "checkout"
        )
        assert "cannot pull" in message(Alert.model_validate(alert)).summary
    assert Job.model_validate_json((stored / "job.json").read_text()).user == CAL


async def test_a_job_that_a_release_left_unfinished_is_answered(account, slack, tmp_path):
    unpack(STORED[0], tmp_path)
    job = Job.model_validate_json((STORED[0] / "job.json").read_text())
    config = bots.settings(channels={job.thread.channel: {"namespaces": ["read-only"]}})
    async with Bot(slack, tmp_path, config, account):
        await Conversation(slack, *job.thread).shows("Ask in your own words")


async def test_retention_forgets_threads_and_keeps_the_trail(lab, account, namespace, database_url):
    await lab.apply(namespace, manifest("v1", "ConfigMap", "flags", data={"a": "1"}))
    async with changes(account, database_url) as layer:
        memory, kept = Memory(layer.database), []
        await migrated(layer.database)
        for ts, age in (("1.0", 100), ("2.0", 0)):
            plan = await layer.propose("set_config", "ConfigMap", namespace, "flags", thread=ts, key="a", value="2")
            await layer.ledger.end(plan, "expired", "")
            await memory.write(thread := plan.origin.thread, "key", "text", "findings")
            await memory.touch(thread, at=time.time() - age)
            await memory.forget(time.time() - 50)
            kept.append((await memory.findings(thread), len(await layer.ledger.in_thread(thread))))
            assert await layer.events(plan) == ["proposed", "expired"]
    assert kept == [("", 0), ("findings", 1)]


async def test_a_restore_revives_no_approval(lab, proxy, postgres, namespace, database_url, tmp_path):
    """With the commands of docs/operations.md, and a backup taken at the worst moment: approved, not yet sent."""
    backup, file = tmp_path / "backup", database_url.removeprefix("sqlite:///")
    copy = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))"

    async def back_up(passing):
        if passing.dry and not backup.exists():
            dump = [postgres.programs / "pg_dump", "--format=custom", "--file", backup, database_url]
            await run(*(dump if file == database_url else [bots.FIRSTFIVE[0], "-c", copy, file, backup]))

    await lab.apply(namespace, manifest("v1", "ConfigMap", "flags", data={"a": "1"}))
    async with changes(proxy.kubeconfig, database_url) as layer:
        plan = await layer.propose("set_config", "ConfigMap", namespace, "flags", key="a", value="2")
        proxy.before = back_up
        applied = await layer.approve(plan)
    await lab.kubectl(namespace, """patch configmap flags -p '{"data": {"a": "1"}}'""")  # someone undid it by hand

    restored = f"sqlite:///{backup}"
    if file == database_url:
        await run(postgres.programs / "pg_restore", "--dbname", restored := await postgres.new_database(), backup)
    async with changes(proxy.kubeconfig, restored) as layer:
        assert (await layer.ledger.get(plan.id)).state == "approved"
        await layer.skip_lease(plan)
        await layer.reaches(plan, "stale")
        assert (await layer.ledger.trail.verify())[0] and not (await layer.ledger.trail.verify(applied.anchor))[0]
    assert len(proxy.writes()) == 1
