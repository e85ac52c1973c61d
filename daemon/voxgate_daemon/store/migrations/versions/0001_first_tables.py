"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _table(name: str, key: str, *columns: sa.Column[Any]) -> None:
    op.create_table(name, sa.Column(key, sa.Text, primary_key=True), *columns)


def upgrade() -> None:
    _table(
        "site",
        "key_id",
        *_required(sa.LargeBinary, "sealed_server_key"),
        *_required(sa.Text, "notice"),
    )
    _table(
        "speakers",
        "name",
        *_required(sa.BigInteger, "revision", "place"),
        *_required(sa.Text, "consent", "enrolled_by", "pack_id"),
        *_required(sa.Double, "enrolled_at", "unused_days", "expires_at"),
        sa.Column("last_used_at", sa.Double),
        sa.Column("sealed_vector", sa.LargeBinary),
    )
    _table("voiceprints", "name", *_required(sa.LargeBinary, "sealed"))
    _table("packs", "id", *_required(sa.LargeBinary, "data"))
    _table(
        "lockouts",
        "name",
        *_required(sa.Integer, "failures"),
        *_required(sa.BigInteger, "streak_id"),
        *_required(sa.Double, "failed_at", "locked_until"),
    )
    _table(
        "client_keys",
        "name",
        sa.Column("public_key", sa.Text, nullable=False, unique=True),
        *_required(sa.Text, "roles", "doors"),
        *_required(sa.Double, "created_at", "clear_at"),
    )
    number = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "events",
        sa.Column("number", number, primary_key=True, autoincrement=False),
        *_required(sa.Double, "time", "audio_seconds", "speech_seconds"),
        *_required(sa.Text, "kind", "source", "outcome", "reason", "detail", "preset", "pack"),
        *_required(sa.Boolean, "prompt_checked"),
        sa.Column("name", sa.Text),
        sa.Column("score", sa.Double),
    )
    op.create_index("ix_speakers_expires_at", "speakers", ["expires_at"])
    op.create_index("ix_speakers_place", "speakers", ["place"])
    op.create_index("ix_speakers_pack_id", "speakers", ["pack_id"])
    op.create_index("ix_lockouts_failed_at", "lockouts", ["failed_at"])
    op.create_index("ix_events_kind_number", "events", ["kind", "number"])
