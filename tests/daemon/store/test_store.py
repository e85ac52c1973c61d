import sqlite3
import stat
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from engines import RATE_HZ, exported, refused, speech, verify
from voxgate_daemon import backup, keys
from voxgate_daemon.settings import load_settings
from voxgate_daemon.store import keyring, schema
from voxgate_daemon.store.speakers import Speakers
from voxgate_daemon.store.store import Store, database_file, sole_use_of_folder


def sealed(rig, name):
    query = schema.voiceprints.select().where(schema.voiceprints.c.name == name)
    return rig.store.database.first(query)[1]


def traces(rig, secret):
    """How many short stretches of `secret` the files in the data folder hold."""
    content = b"".join(file.read_bytes() for file in rig.settings.folder.glob("voxgate.db*"))
    pieces = (secret[start : start + 32] for start in range(500, len(secret) - 32, 200))
    return sum(piece in content for piece in pieces)


def test_the_migrations_make_the_schema(rig):
    context = MigrationContext.configure(rig.store.database.connection)
    assert compare_metadata(context, schema.metadata) == []
    assert rig.store.database.revision() == schema.REVISION


def test_a_store_from_a_later_version_is_left_alone(rig):
    rig.store.database.sql("UPDATE alembic_version SET version_num = '9999'")
    with refused("store_too_new"):
        Store.open(rig.settings, create=True)


def test_only_the_owner_can_read_the_files(rig):
    for path in (rig.settings.folder, *rig.settings.folder.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_voiceprints_are_encrypted(rig):
    assert traces(rig, sealed(rig, "ada"))
    assert not traces(rig, rig.store.speakers.voiceprint_bytes("ada"))


def test_a_voiceprint_moved_to_another_name_is_named_and_never_scored(rig):
    rig.owner.import_speaker(exported("ben"))
    move = schema.voiceprints.update().where(schema.voiceprints.c.name == "ada")
    rig.store.database.run(move, sealed=sealed(rig, "ben"))
    with refused("damaged", match="voiceprint of ada"):
        rig.owner.verify("ada", RATE_HZ)
    assert not verify(rig.key("door", "verify"), "ada", speech("ben")).accepted
    assert verify(rig.owner, None, speech("ben")).name == "ben"
    assert [speaker.standing for speaker in rig.owner.speakers()] == ["damaged", "ok"]
    rig.owner.delete("ada")


@pytest.mark.parametrize("how", ["delete", "replace", "expire", "rotate"])
def test_what_goes_leaves_no_bytes_behind(rig, how):
    secret = sealed(rig, "ada")
    assert verify(rig.owner, "ada", speech("ada")).accepted
    {
        "delete": lambda: rig.owner.delete("ada"),
        "replace": lambda: rig.owner.import_speaker(exported("ben"), name="ada", replace=True),
        "expire": lambda: rig.wait(4 * 365 * 86_400),
        "rotate": lambda: keys.rotate_store_key(rig.settings),
    }[how]()
    assert not traces(rig, secret)


def test_a_deletion_during_a_long_read_is_scrubbed_after_it(rig):
    secret = sealed(rig, "ada")
    with closing(sqlite3.connect(database_file(rig.settings))) as reader:
        reader.executescript("BEGIN; SELECT * FROM speakers")
        rig.owner.delete("ada")
        assert traces(rig, secret)
    rig.wait(30)
    assert not traces(rig, secret)


def test_a_missing_or_wrong_key_stops_it_and_is_not_replaced(rig):
    file = rig.settings.store_key_file
    file.unlink()
    with refused("store_key_missing", match=str(file)):
        Store.open(rig.settings, create=True)
    assert not file.exists()
    keyring.write_keys(file, [keyring.new_key()])
    with refused("store_key_wrong", match=str(file)):
        Store.open(rig.settings, create=True)


def test_the_key_may_be_a_systemd_credential(tmp_path, monkeypatch):
    keyring.write_keys(tmp_path / "store.key", [keyring.new_key()])
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    with Store.open(load_settings(tmp_path / "data"), create=True):
        assert not (tmp_path / "data" / "store.key").exists()


def test_after_a_rotation_only_the_new_key_opens_the_store(rig):
    file = rig.settings.store_key_file
    assert keys.rotate_store_key(rig.settings) == (1, [])
    rig.owner.import_speaker(exported("ben"))
    new, old = keyring.read_keys(file)
    keyring.write_keys(file, [old], replace=True)
    with refused("store_key_wrong"):
        Store.open(rig.settings)
    keyring.write_keys(file, [new], replace=True)
    rig.crash()
    assert all(verify(rig.owner, name, speech(name)).accepted for name in ("ada", "ben"))


def test_a_rotation_cut_short_loses_nothing(rig, monkeypatch):
    monkeypatch.setattr(Speakers, "reseal", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        keys.rotate_store_key(rig.settings)
    rig.crash()
    assert verify(rig.owner, "ada", speech("ada")).accepted


@pytest.mark.parametrize(
    "damage",
    [
        lambda d: b"",
        lambda d: d[: len(d) // 2],
        lambda d: b"x" * 99 + d[99:],
        lambda d: d[:8192] + bytes(8192) + d[16384:],
    ],
)
def test_a_damaged_database_is_named(rig, damage):
    rig.store.database.close()
    file = database_file(rig.settings)
    file.write_bytes(damage(file.read_bytes()))
    with refused("store_failed", match=str(file)), Store.open(rig.settings, create=True) as store:
        store.database.check()


def test_a_backup_taken_online_is_restored_even_after_a_rotation(rig, tmp_path):
    file = tmp_path / "monday.db"
    assert backup.back_up(rig.settings, file) == 1
    rig.owner.delete("ada")
    keys.rotate_store_key(rig.settings)
    rig.store.database.close()
    with refused("file_exists"):
        backup.restore(rig.settings, file)
    with sole_use_of_folder(rig.settings), refused("already_running"):
        backup.restore(rig.settings, file, replace=True)
    assert backup.restore(rig.settings, file, replace=True) == 1
    rig.start()
    assert verify(rig.owner, "ada", speech("ada")).accepted
    assert [event.kind for event in rig.events()] == ["import", "restore", "verify"]


def test_a_bad_backup_leaves_the_store_as_it_was(make_rig, tmp_path):
    rig, stranger = make_rig(), make_rig()
    backup.back_up(stranger.settings, tmp_path / "theirs.db")
    (tmp_path / "junk.db").write_text("junk " * 1000)
    with refused("store_key_wrong"):
        backup.restore(rig.settings, tmp_path / "theirs.db", replace=True)
    with refused("store_failed", match=r"junk\.db"):
        backup.restore(rig.settings, tmp_path / "junk.db", replace=True)
    rig.crash()
    assert verify(rig.owner, "ada", speech("ada")).accepted
