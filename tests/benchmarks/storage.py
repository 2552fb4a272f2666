"""The audit trail at a million rows, and search over 5,000 runbooks."""

import random
import time
from contextlib import aclosing

from sqlalchemy import text

from agents.cluster.scope import EVERYTHING, Scope
from agents.tools.runbooks import Runbooks
from bot.incidents import trail as views
from bot.store.audit import Trail
from bot.store.database import Database
from tests.benchmarks.rig import DATABASES, medians, report

_FILL = """INSERT INTO ff_audit
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
SELECT i, (2000 + i / 50000) || '-01-01T00:00:00Z', 'verified', 'lab',
  CASE WHEN i < 50 THEN 'forgotten' ELSE 'team-' || (i / 5 % 200) END, 'Deployment web', 'p' || (i / 5), 'Scale web',
  'U' || (i % 97), 'user' || (i % 97), '', '', 'C1', '1.0', 'spec.replicas - 1 + 2', '', '' FROM n"""


async def trail(rig):
    filters = [
        "",
        "team-7",
        "forgotten",
        "user user5",
        "user nobody",
        "since 2003-01-01 until 2004-01-01",
        "before 300000",
    ]
    for kind in DATABASES:
        async with aclosing(Database(await rig.database(kind))) as database:
            async with database.starting():
                pass
            async with database.engine.begin() as connection:
                places = "INSERT INTO ff_audit_places SELECT DISTINCT cluster, namespace FROM ff_audit"
                for statement in (_FILL, places, *["ANALYZE"] * (not database.is_sqlite)):
                    await connection.execute(text(statement))
            asked = [views.parse(words, EVERYTHING, ()) for words in filters]
            asked += [views.parse("", Scope((pattern,)), ()) for pattern in ("team-1*", "forgot*")]
            pages = [lambda each=each: views.page(Trail(database), each) for each in asked]
            report(f"Slowest page of a million-row trail, {kind}", max(await medians(*pages, rounds=5, rest=0)))


async def runbooks(rig):
    chance, folder = random.Random(1), rig.new_folder()
    common = "pod restart node database failover deploy check error queue disk memory certificate".split()
    words = common + [f"term{number}" for number in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    for number in range(5000):
        drawn = chance.choices(words, weights, k=4 * 103)
        parts = [drawn[start : start + 103] for start in range(0, len(drawn), 103)]
        (folder / f"{number}.md").write_text("".join(f"## {' '.join(p[:3])}\n\n{' '.join(p[3:])}\n\n" for p in parts))
    index, started = Runbooks(folder), time.monotonic()
    index.refresh()
    report("Indexing 5,000 runbooks", time.monotonic() - started)
    queries = ["database failover", "pod restart error on a node", "term900 queue", "nothing matches"]
    report(
        "Slowest search of them", max(await medians(*(lambda q=q: index.find(q) for q in queries), rounds=5, rest=0))
    )
