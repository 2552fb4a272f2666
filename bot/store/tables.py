"""Our tables. They are prefixed, because ADK keeps its own in the same database."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, MetaData, Table, Text

metadata = MetaData()

plans = Table(
    "ff_plans",
    metadata,
    Column("id", Text, primary_key=True),
    Column("thread", Text, nullable=False, index=True),
    Column("target", Text, nullable=False, index=True),
    Column("state", Text, nullable=False),
    Column("body", JSON, nullable=False),
    Column("raw", JSON(none_as_null=True)),  # the only place where unredacted values are kept
    Column("due", Double, index=True),  # when someone should look at it next; doubles as a lease
    Column("show_due", Double, index=True),  # set while the card is behind the plan
    Column("card", Text),
)

audit = Table(
    "ff_audit",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("at", Text, nullable=False),
    *(
        Column(name, Text, nullable=False)
        for name in (
            "event",
            "cluster",
            "namespace",
            "target",
            "plan",
            "title",
            "actor_id",
            "actor_name",
            "requester",
            "approvers",
            "channel",
            "thread",
            "diff",
            "detail",
            "hash",
        )
    ),
    Index("ix_ff_audit_plan", "plan"),
    Index("ix_ff_audit_at", "at", "id"),
    Index("ix_ff_audit_place", "cluster", "namespace", "id"),
    Index("ix_ff_audit_actor_id", "actor_id", "cluster", "namespace", "id"),
    Index("ix_ff_audit_actor_name", "actor_name", "cluster", "namespace", "id"),
)

# One row: where the chain ends, so that rows cut from its end are missed.
audit_head = Table(
    "ff_audit_head",
    metadata,
    Column("id", BigInteger, nullable=False),
    Column("at", Text, nullable=False),
    Column("hash", Text, nullable=False),
)

# The places that the trail mentions, so that a pattern becomes a list that the indexes can serve.
audit_places = Table(
    "ff_audit_places",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("namespace", Text, primary_key=True),
)

freezes = Table(
    "ff_freezes",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("namespaces", Text, primary_key=True),
    Column("by", Text, nullable=False),
)

# What each thread found, for follow-ups and for "this happened before".
incidents = Table(
    "ff_incidents",
    metadata,
    Column("thread", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("cluster", Text, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("code", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("namespaces_read", JSON(none_as_null=True)),  # the verdict may name any of them; null where unknown
    Index("ix_ff_incidents_subject", "subject", "code"),
)

threads = Table(
    "ff_threads",
    metadata,
    Column("thread", Text, primary_key=True),
    Column("cluster", Text, nullable=False),
    Column("about", JSON, nullable=False),
    Column("stopped", Double, nullable=False),  # turns asked for before this moment are cancelled
    Column("at", Double, nullable=False, index=True),
)

spending = Table(
    "ff_spending",
    metadata,
    Column("day", Text, primary_key=True),
    Column("calls", BigInteger, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("cost", Double, nullable=False),
)

replicas = Table(
    "ff_replicas",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen", Double, nullable=False),
)

# One row for each alert's thread. The key names what it is about, in which channel.
alerts = Table(
    "ff_alerts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("cluster", Text, nullable=False),
    Column("body", JSON, nullable=False),
    Column("resolved", Double, nullable=False, index=True),  # 0 while it is open
)

# What each watcher last saw, so that any replica can answer "status".
watchers = Table(
    "ff_watchers",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("seen", Double, nullable=False),
    Column("every", Double, nullable=False),
    Column("problem", Text, nullable=False),
)

leases = Table(
    "ff_leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("until", Double, nullable=False),
)
