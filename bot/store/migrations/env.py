"""Run by `Database`, inside its transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="ff_version")
context.run_migrations()
