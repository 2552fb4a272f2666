import csv
import io
import json
from contextlib import aclosing

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from agents.cluster.scope import EVERYTHING, Scope
from agents.errors import Refusal
from bot.incidents import trail as views
from bot.messages import Buttons
from bot.store.audit import Entry, Filter, Trail
from bot.store.database import Database
from tests.support.bots import FIRSTFIVE
from tests.support.lab import run

PLACES = [("eu", "shop-a"), ("eu", "billing"), ("us", "shop-b"), ("eu", "")]


@pytest.fixture
async def database(database_url):
    async with aclosing(Database(database_url)) as database:
        async with database.starting():
            pass
        yield database


@pytest.fixture
async def trail(database):
    trail = Trail(database)
    for number in range(48):
        cluster, namespace = PLACES[number % 4]
        who = {"actor_id": "U0ANA", "actor_name": "ana"} if number < 8 else {}
        texts = {"diff": "- 1\n+ 2", "detail": '=cmd("x") \0 \ud800', "title": "@x"}
        await trail.record(Entry(event="proposed", cluster=cluster, namespace=namespace, **who, **texts))
    return trail


async def found(trail, words, scope=EVERYTHING, clusters=()):
    return [entry.id async for entry in trail.everything(views.parse(words, scope, clusters).filter)]


async def test_filters_scope_and_pages(trail):
    assert await found(trail, "") == list(range(48, 0, -1))
    assert await found(trail, "user @Ana", Scope(("shop-*",))) == [7, 5, 3, 1]
    assert await found(trail, "@U0ANA", Scope(("shop-*",)), ["eu"]) == [5, 1]
    assert await found(trail, "BILLING user:ana --since=1h until 2999-01-01") == [6, 2]
    assert await found(trail, "cluster us before 8") == [7, 3]
    assert await found(trail, "since 2999-01-01") == await found(trail, "until 1h") == []
    assert await found(trail, "", Scope()) == []
    for words in ("billing", "cluster us", "since yesterday", "user", "before x"):
        with pytest.raises(Refusal):
            await found(trail, words, Scope(("shop-*",)), ["eu"])
    older = (await views.page(trail, views.parse("cluster eu", EVERYTHING, ()))).parts[-1]
    assert isinstance(older, Buttons) and len(await found(trail, older.buttons[0].value)) == 36 - views.PAGE


async def test_exports_and_the_command(trail, database_url):
    async def audit(*words):
        return await run(*FIRSTFIVE, "audit", *words, env={"DATABASE_URL": database_url})

    rows = list(csv.DictReader(io.StringIO(await audit("export", "csv", "billing"))))
    assert len(rows) == 12 and rows[0]["diff"] == "'- 1\n+ 2"
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    assert [json.loads(line)["diff"] for line in (await audit("jsonl")).splitlines()] == ["- 1\n+ 2"] * 48
    assert "Older: firstfive audit before 29" in await audit() and "intact: 48 entries" in await audit("verify")


@pytest.mark.parametrize(
    ("tampering", "said"),
    [
        ("UPDATE ff_audit SET actor_id = 'U0BEN' WHERE id = 5", "Entry 5 has been altered."),
        ("DELETE FROM ff_audit WHERE id = 5", "Entry 5 has been removed."),
        ("DELETE FROM ff_audit WHERE id > 46", "Entry 47 has been removed."),
    ],
)
async def test_tampering_is_refused_and_then_found(tampering, said, database, trail):
    with pytest.raises(DBAPIError, match="append-only"):
        async with database.engine.begin() as connection:
            await connection.execute(text(tampering))
    triggers = (
        ["ff_audit_no_update", "ff_audit_no_delete"] if database.is_sqlite else ["ff_audit_append_only ON ff_audit"]
    )
    async with database.engine.begin() as connection:
        for statement in (*(f"DROP TRIGGER {each}" for each in triggers), tampering):
            await connection.execute(text(statement))
    assert await trail.verify() == (False, said)


async def test_a_cards_anchor_must_be_in_the_chain(trail):
    entry = await trail.record(Entry(event="approved", cluster="eu", namespace="shop-a"))
    assert (await trail.verify(entry.anchor))[0] and not (await trail.verify("49:0000000000"))[0]


async def test_a_drain_does_not_name_other_teams_pods(trail):
    diff = "- Pod billing/ledger-0 (evicted)"
    await trail.record(Entry(event="failed", cluster="eu", namespace="", diff=diff, detail="ledger-0 is left"))
    for namespace in ("shop-a", "billing"):
        (entry,) = await trail.page(Filter(Scope((namespace,), cluster_wide=True)), 1)
        assert ("ledger-0" in str(entry)) == (namespace == "billing")


async def test_only_a_wrong_hash_is_an_alarm(trail):
    (entry,) = await trail.page(Filter(EVERYTHING), 1)
    for typed in ("6", "#6", "999", f"Audit {entry.anchor.upper()}", f"`{entry.id}:{entry.hash}`"):
        assert (await trail.verify(typed))[0], typed
    with pytest.raises(Refusal, match="not a card's code"):
        await trail.verify("shop")
