"""Records every namespace that an incident's diagnosis read. Earlier rows have none, which means unknown."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("ff_incidents", sa.Column("namespaces_read", sa.JSON(none_as_null=True)))
