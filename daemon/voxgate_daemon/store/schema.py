"""The tables. A change here needs a file in migrations/versions, and a new REVISION."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

REVISION = "0001"
metadata = MetaData()

# One row. `key_id` names the store key that seals new values.
site = Table(
    "site",
    metadata,
    Column("key_id", Text, primary_key=True),
    Column("sealed_server_key", LargeBinary, nullable=False),
    Column("notice", Text, nullable=False),
)

# `revision` is the number of the audit event that stored the voiceprint. `place` is a hash of
# the name, by which one speaker can be picked from many.
speakers = Table(
    "speakers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("consent", Text, nullable=False),
    Column("enrolled_by", Text, nullable=False),
    Column("enrolled_at", Double, nullable=False),
    Column("last_used_at", Double),
    Column("unused_days", Double, nullable=False),
    Column("expires_at", Double, nullable=False, index=True),
    Column("pack_id", Text, nullable=False, index=True),
    Column("place", BigInteger, nullable=False, index=True),
    Column("sealed_vector", LargeBinary),
)

# Apart from `speakers`, so that scanning or touching those rows moves no large value.
voiceprints = Table(
    "voiceprints",
    metadata,
    Column("name", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

packs = Table(
    "packs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# By claimed name, enrolled or not. `streak_id` tells one run of failures from the next.
lockouts = Table(
    "lockouts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("streak_id", BigInteger, nullable=False),
    Column("failed_at", Double, nullable=False, index=True),
    Column("locked_until", Double, nullable=False),
)

# `roles` and `doors` hold one name a line. At `clear_at` the key's failures are all forgotten.
client_keys = Table(
    "client_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("public_key", Text, nullable=False, unique=True),
    Column("roles", Text, nullable=False),
    Column("doors", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("clear_at", Double, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column(
        "number",
        BigInteger().with_variant(Integer, "sqlite"),
        primary_key=True,
        autoincrement=False,
    ),
    Column("time", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("name", Text),
    Column("outcome", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("score", Double),
    Column("audio_seconds", Double, nullable=False),
    Column("speech_seconds", Double, nullable=False),
    Column("prompt_checked", Boolean, nullable=False),
    Column("preset", Text, nullable=False),
    Column("pack", Text, nullable=False),
    Index("ix_events_kind_number", "kind", "number"),
)
