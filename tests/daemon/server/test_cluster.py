"""Two daemons on a real PostgreSQL, behind a real HAProxy."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

import pytest

from engines import RATE_HZ, SILENCE, exported, refused, speech, verifier, verify
from needs import program
from ports import free_port
from voxgate import Client, VoxgateError
from voxgate_daemon import keys
from voxgate_daemon.store import keyring
from voxgate_models.pack import Pack

pytest_plugins = ["daemons"]
HAPROXY_FILE = Path(__file__).parents[3] / "configs" / "haproxy" / "haproxy.cfg"


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"postgresql://voxgate@127.0.0.1:{self.port}/postgres"
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "--auth=trust", "--username=voxgate", "--encoding=UTF8", "--no-sync")

    def run(self, name, *arguments):
        path = program(name, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        command = [path, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self.run("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log")

    def stop(self):
        self.run("pg_ctl", "stop", "--mode=fast")


@pytest.fixture(scope="module")
def postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture(scope="module")
def cluster(postgres, start_module_daemon, tmp_path_factory):
    store_key = tmp_path_factory.mktemp("cluster") / "store.key"
    keyring.write_keys(store_key, [keyring.new_key()])
    shared = {"database": postgres.url, "store_key": store_key}
    daemons = [start_module_daemon(**shared), start_module_daemon(**shared)]
    with daemons[0].client() as first, daemons[1].client() as second:
        first.import_speaker(exported("ada"))
        yield SimpleNamespace(daemons=daemons, first=first, second=second, shared=shared)


@contextmanager
def haproxy(daemons, folder):
    port = free_port()
    text = HAPROXY_FILE.read_text().replace("bind :7420", f"bind 127.0.0.1:{port}")
    for example, daemon in zip(("192.0.2.11:7420", "192.0.2.12:7420"), daemons, strict=True):
        text = text.replace(example, daemon.listen.removeprefix("tcp://"))
    assert "192.0.2." not in text
    (folder / "haproxy.cfg").write_text(text)
    with subprocess.Popen([program("haproxy"), "-db", "-f", folder / "haproxy.cfg"]) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"tcp://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_enrollments_and_deletions_hold_across_daemons(cluster):
    assert not verify(cluster.second, None, speech("ben")).accepted
    cluster.first.import_speaker(exported("ben"), name="Bén")
    assert verify(cluster.second, None, speech("ben")).name == "Bén"
    with cluster.second.verify("Bén", RATE_HZ) as attempt:
        cluster.first.delete("Bén")
        attempt.feed(speech("ben"))
        assert attempt.finish().reason == "speaker_changed"
    assert [speaker.name for speaker in cluster.second.speakers()] == ["ada"]


def test_attempts_racing_on_both_daemons_get_five_tries_in_all(cluster):
    def scored_tries(daemon):
        with daemon.client() as client:
            for tries in range(9):
                try:
                    assert not verify(client, "ada", speech("ben")[: 3 * RATE_HZ]).accepted
                except VoxgateError as error:
                    return tries if error.code == "locked" else error
        return 9

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(scored_tries, cluster.daemons * 2)) == 5
    cluster.second.unlock("ada")
    assert verify(cluster.first, "ada", speech("ada")).accepted


def test_a_watcher_sees_every_daemons_decisions_in_order(cluster):
    def numbers_from(client):
        return [verify(client, None, SILENCE).number for _ in range(20)]

    with cluster.first.watch() as watcher, ThreadPoolExecutor(2) as pool:
        numbers = sorted(chain(*pool.map(numbers_from, [cluster.first, cluster.second])))
        assert [next(watcher).number for _ in numbers] == numbers
        assert watcher.poll(0.05) is None
        number = verify(cluster.second, "ada", speech("ada")).number
        assert (event := next(watcher)).number == number
    assert not event.past


def test_keys_hold_across_daemons(cluster):
    first, second = cluster.daemons
    with Client(second.listen, key=first.add_key("side door", "verify")) as door:
        assert keys.rotate_store_key(first.settings) == (1, [])
        assert verify(door, "ada", speech("ada")).accepted
        first.revoke_key("side door")
        with refused("unauthorized"):
            door.health()


def test_a_daemon_with_another_key_or_pack_refuses_to_start(cluster, start_daemon, tmp_path):
    keyring.write_keys(tmp_path / "other.key", [keyring.new_key()])
    with refused("store_key_wrong"):
        start_daemon(**cluster.shared | {"store_key": tmp_path / "other.key"})
    other = verifier().pack.updated(Pack(labels={"note": "another"}))
    (tmp_path / "other.pack").write_bytes(other.to_bytes())
    with refused("mismatch", match="another pack;"):
        start_daemon(**cluster.shared, pack=tmp_path / "other.pack")


def test_a_daemon_with_another_model_refuses_to_start(cluster, start_daemon, model_path):
    with refused("mismatch", match="model"):
        start_daemon(**cluster.shared, preset="default", model=model_path)


def test_without_the_database_nothing_accepts_and_then_it_recovers(cluster, postgres):
    with cluster.first.verify("ada", RATE_HZ) as attempt:
        postgres.stop()
        try:
            attempt.feed(speech("ada"))
            assert attempt.finish().reason == "store_failed"
        finally:
            postgres.start()
    for client in (cluster.first, cluster.second):
        assert verify(client, "ada", speech("ada")).accepted


def test_behind_haproxy_attempts_go_on_when_a_daemon_is_killed(cluster, tmp_path):
    key = cluster.daemons[0].add_key("front door", "verify")
    with haproxy(cluster.daemons, tmp_path) as endpoint:
        doors = [Client(endpoint, key=key) for _ in range(4)]
        attempts = [door.verify("ada", RATE_HZ) for door in doors]
        doomed = cluster.first.health().attempts
        assert 0 < doomed < 4
        cluster.daemons[0].kill()
        endings = []
        for attempt in attempts:
            try:
                attempt.feed(speech("ada"))
                endings.append(attempt.finish().outcome)
            except VoxgateError as error:
                endings.append(error.code)
        assert sorted(endings) == ["accept"] * (4 - doomed) + ["connection_lost"] * doomed
        for door in doors:
            with door:
                assert verify(door, "ada", speech("ada")).accepted
