"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "ff_alerts",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("cluster", sa.Text(), nullable=False),
        sa.Column("body", sa.JSON(), nullable=False),
        sa.Column("resolved", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index(("ix_ff_alerts_resolved"), "ff_alerts", ["resolved"], unique=False)
    op.create_table(
        "ff_audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("cluster", sa.Text(), nullable=False),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("plan", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("actor_id", sa.Text(), nullable=False),
        sa.Column("actor_name", sa.Text(), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("approvers", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("diff", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_ff_audit_actor_id", "ff_audit", ["actor_id", "cluster", "namespace", "id"], unique=False)
    op.create_index("ix_ff_audit_actor_name", "ff_audit", ["actor_name", "cluster", "namespace", "id"], unique=False)
    op.create_index("ix_ff_audit_at", "ff_audit", ["at", "id"], unique=False)
    op.create_index("ix_ff_audit_place", "ff_audit", ["cluster", "namespace", "id"], unique=False)
    op.create_index("ix_ff_audit_plan", "ff_audit", ["plan"], unique=False)
    op.create_table(
        "ff_audit_head",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
    )
    op.create_table(
        "ff_audit_places",
        sa.Column("cluster", sa.Text(), nullable=False),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("cluster", "namespace"),
    )
    op.create_table(
        "ff_freezes",
        sa.Column("cluster", sa.Text(), nullable=False),
        sa.Column("namespaces", sa.Text(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("cluster", "namespaces"),
    )
    op.create_table(
        "ff_incidents",
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("cluster", sa.Text(), nullable=False),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("thread", "subject"),
    )
    op.create_index(("ix_ff_incidents_at"), "ff_incidents", ["at"], unique=False)
    op.create_index("ix_ff_incidents_subject", "ff_incidents", ["subject", "code"], unique=False)
    op.create_table(
        "ff_leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "ff_plans",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("body", sa.JSON(), nullable=False),
        sa.Column("raw", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("due", sa.Double(), nullable=True),
        sa.Column("show_due", sa.Double(), nullable=True),
        sa.Column("card", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(("ix_ff_plans_due"), "ff_plans", ["due"], unique=False)
    op.create_index(("ix_ff_plans_show_due"), "ff_plans", ["show_due"], unique=False)
    op.create_index(("ix_ff_plans_target"), "ff_plans", ["target"], unique=False)
    op.create_index(("ix_ff_plans_thread"), "ff_plans", ["thread"], unique=False)
    op.create_table(
        "ff_replicas",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("seen", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "ff_spending",
        sa.Column("day", sa.Text(), nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("day"),
    )
    op.create_table(
        "ff_threads",
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("cluster", sa.Text(), nullable=False),
        sa.Column("about", sa.JSON(), nullable=False),
        sa.Column("stopped", sa.Double(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("thread"),
    )
    op.create_index(("ix_ff_threads_at"), "ff_threads", ["at"], unique=False)
    op.create_table(
        "ff_watchers",
        sa.Column("cluster", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("seen", sa.Double(), nullable=False),
        sa.Column("every", sa.Double(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("cluster", "name"),
    )

    op.execute("INSERT INTO ff_audit_head (id, at, hash) VALUES (0, '', '')")
    refusal = "'the audit trail is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for verb in ("UPDATE", "DELETE"):
            op.execute(
                f"CREATE TRIGGER ff_audit_no_{verb.lower()} BEFORE {verb} ON ff_audit BEGIN SELECT RAISE(ABORT, "
                f"{refusal}); END"
            )
    else:
        op.execute(f"CREATE FUNCTION ff_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE {refusal}; END $$")
        op.execute(
            "CREATE TRIGGER ff_audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ff_audit EXECUTE FUNCTION "
            "ff_refuse()"
        )
