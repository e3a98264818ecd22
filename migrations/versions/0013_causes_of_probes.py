"""A probe notes the cause of each test's failure."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("probes", sa.Column("causes", sa.JSON(), server_default="[]", nullable=False))
