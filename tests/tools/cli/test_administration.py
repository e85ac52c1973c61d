"""`voxgate keys`, `audit` and `backup`, beside a running daemon."""

import csv
import io
import json
import stat

import pytest

from commands import run, run_json
from engines import SILENCE, exported, refused, speech, verify
from voxgate import Client

pytest_plugins = ["daemons"]
AWKWARD = ["=HYPERLINK(1)", "007", "@sum", "a;=1+1", 'Zoë, "Z"']


@pytest.fixture(scope="module")
def site(start_module_daemon):
    daemon = start_module_daemon()
    with daemon.client() as client:
        client.import_speaker(exported("ada"))
    return daemon


def test_a_key_is_added_listed_and_revoked_with_no_restart(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, file = ("--data", site.folder), tmp_path / "Tür 1.key"
    assert run("keys", "add", "Tür 1", *data).exit_code == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert [(key["name"], key["roles"]) for key in run_json("keys", "list", *data)] == [
        ("Tür 1", ["verify"])
    ]
    assert run_json("keys", "add", "Tür 1", "-o", "again.key", *data)["error"] == "key_exists"
    assert run_json("keys", "add", "other", "-o", file, *data)["error"] == "file_exists"
    assert run_json("keys", "add", "Owner", *data)["error"] == "bad_name"
    assert list(tmp_path.iterdir()) == [file]
    with Client(key=file) as door:
        assert run_json("keys", "rotate", *data) == {"voiceprints": 1, "damaged": []}
        assert verify(door, "ada", speech("ada")).accepted
        assert run("keys", "revoke", "Tür 1", *data).exit_code == 0
        with refused("unauthorized"):
            door.health()
    assert run_json("keys", "revoke", "Tür 1", *data)["error"] == "unknown_key"
    actions = run("audit", "--name", "Tür 1", "--json", *data).stdout.splitlines()
    assert [json.loads(line)["kind"] for line in actions] == ["key_add", "key_revoke"]


def test_the_audit_log_is_filtered_and_names_stay_text_in_a_spreadsheet(site):
    with site.keyed_client("gate", "verify") as door:
        numbers = [verify(door, name, SILENCE).number for name in AWKWARD]
    query = "audit", "--data", site.folder, "--source", "gate"
    rows = list(csv.DictReader(io.StringIO(run(*query, "--csv").stdout_bytes.decode("utf-8-sig"))))
    assert [row["name"] for row in rows] == [
        "'=HYPERLINK(1)",
        "'007",
        "'@sum",
        "a;'=1+1",
        'Zoë, "Z"',
    ]
    assert [int(row["number"]) for row in rows] == numbers
    assert run_json(*query, "--last", 1, "--since", "2020-01-01")["name"] == AWKWARD[-1]
    assert "007" in run(*query, "--outcome", "undecided").stdout
    for nothing in (
        ("--until", "2020-01-01T10:00Z"),
        ("--after", numbers[-1]),
        ("--kind", "enroll"),
    ):
        assert run(*query, *nothing, "--json").stdout == ""
    assert run(*query, "--since", "01/02/2027").exit_code == 2


def test_a_backup_is_restored_on_another_machine(site, tmp_path):
    file, folder = tmp_path / "backup.db", tmp_path / "elsewhere"
    assert run_json("backup", "create", file, "--data", site.folder)["speakers"] == 1
    assert run_json("backup", "restore", file, "--data", folder)["error"] == "store_key_missing"
    (folder / "store.key").write_bytes((site.folder / "store.key").read_bytes())
    assert run_json("backup", "restore", file, "--data", folder)["speakers"] == 1
    assert run_json("audit", "--last", 1, "--data", folder)["kind"] == "restore"


def test_looking_at_a_folder_with_no_store_makes_none(tmp_path):
    assert run_json("audit", "--data", tmp_path)["error"] == "no_store"
    assert not list(tmp_path.iterdir())
