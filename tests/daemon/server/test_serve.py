import json
import os
import resource
import socket
import stat
import subprocess
import sys
import time
import urllib.request

import msgpack
import psutil
import pytest
import zmq

from engines import RATE_HZ, SILENCE, exported, refused, speech, verify
from needs import need
from ports import free_port
from voxgate import Client

pytest_plugins = ["daemons"]


@pytest.fixture(scope="module")
def site(start_module_daemon):
    daemon = start_module_daemon(metrics=f"127.0.0.1:{free_port()}")
    with daemon.client() as client:
        client.import_speaker(exported("ada"))
    return daemon


def test_a_second_daemon_refuses_to_start_and_leaves_the_first_alone(site, start_daemon):
    with refused("already_running"):
        start_daemon(site.folder)
    with site.client() as client:
        assert client.health().speakers == 1
    assert stat.S_IMODE((site.folder / "run").stat().st_mode) == 0o700


def test_metrics_count_decisions_and_refusals_and_name_nobody(site):
    with site.client() as client:
        verify(client, "ada", speech("ada"))
        with refused("unknown_speaker"):
            client.verify("zebedee", RATE_HZ)
        client.health()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = direct.open(f"http://{site.overrides['metrics']}/metrics").read().decode()
    assert 'voxgate_attempts_total{kind="verify",outcome="accept",reason="match"} 1.0' in text
    assert 'voxgate_refusals_total{code="unknown_speaker"} 1.0' in text
    assert 'voxgate_decision_seconds_count{outcome="accept"} 1.0' in text
    assert "voxgate_queue_depth 0.0" in text
    assert "ada" not in text
    assert "zebedee" not in text


def test_decisions_are_mirrored_to_subscribers(site):
    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber, site.client() as client:
        subscriber.subscribe(b"owner\0")
        subscriber.connect(f"ipc://{site.folder}/run/events.sock")
        numbers = []
        while not subscriber.poll(50):  # a new subscriber misses the first ones
            numbers.append(verify(client, "ada", SILENCE).number)
        assert msgpack.unpackb(subscriber.recv_multipart()[1])["number"] in numbers


def test_a_client_that_never_reads_stops_nobody(site):
    with zmq.Context() as context, context.socket(zmq.DEALER) as deaf, site.client() as client:
        deaf.rcvhwm, deaf.linger = 1, 0
        deaf.connect(site.endpoint)
        deaf.send(msgpack.packb({"type": "watch", "id": 0, "following": True}))
        for _ in range(15_000):
            deaf.send(b"junk")
        assert verify(client, "ada", speech("ada")).accepted


def test_it_tells_systemd_logs_json_and_stops_cleanly(site):
    folder = site.folder.parent / "unit"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := f"{folder}.notify")
        systemd.settimeout(60)
        command = ["serve", "--data", folder, "--preset", "lite", "--workers", "0"]
        with subprocess.Popen(
            [sys.executable, "-m", "voxgate_tools.cli", *command],
            env=os.environ | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "600000"},
            stderr=subprocess.PIPE,
        ) as process:
            try:
                assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
                with Client(data=folder) as client, client.identify(RATE_HZ) as attempt:
                    process.terminate()
                    assert process.wait(30) == 0
                    assert attempt.finish().reason == "shutdown"
            finally:
                process.kill()
            logged = [json.loads(line)["event"] for line in process.stderr]
    assert logged == ["ready", "identify_undecided", "stopped"]
    assert not list((folder / "run").iterdir())


def test_on_a_full_disk_it_refuses_writes_and_accepts_and_then_recovers(start_daemon):
    need(hasattr(resource, "prlimit"), "Linux")
    daemon = start_daemon()
    with daemon.client() as client:
        client.import_speaker(exported("ada"))
        small, stored = client.export_speaker("ada", with_pack=False), ["ada"]
        attempt = client.verify("ada", RATE_HZ)
        room = (daemon.folder / "voxgate.db-wal").stat().st_size + 200_000
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (room, -1))
        with refused("store_failed"):
            for number in range(100):
                stored.append(client.import_speaker(small, name=f"copy {number:02}").name)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (1, -1))
        attempt.feed(speech("ada"))
        assert attempt.finish().reason == "store_failed"
        with refused("store_failed"):
            client.delete("ada")
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (-1, -1))
        assert verify(client, "ada", speech("ada")).accepted
        daemon.kill()
        daemon.start()
        assert [(each.name, each.standing) for each in client.speakers()] == [
            (name, "ok") for name in stored
        ]


def test_a_damaged_pack_is_named(start_daemon, tmp_path):
    (tmp_path / "site.pack").write_bytes(b"not a pack")
    with refused("bad_pack", match=r"site\.pack"):
        start_daemon(pack=tmp_path / "site.pack")


def test_a_dead_worker_fails_its_own_attempts_closed_and_is_replaced(start_daemon):
    daemon = start_daemon(workers=2)
    workers = psutil.Process(daemon.pid).children()
    with daemon.client() as client:
        client.enroll("ada", speech("ada"), RATE_HZ, consent="yes")
        attempts = [client.verify("ada", RATE_HZ) for _ in range(4)]
        next(worker for worker in workers if worker.cmdline()[-1] == "scorer").kill()
        for attempt in attempts:
            attempt.feed(speech("ada"))
        reasons = sorted(attempt.finish().reason for attempt in attempts)
        assert reasons == ["match", "match", "worker_lost", "worker_lost"]
        while client.health().workers < 2:
            time.sleep(0.1)
        attempts = [client.verify("ada", RATE_HZ) for _ in range(2)]
        for attempt in attempts:
            attempt.feed(speech("ada"))
        assert all(attempt.finish().accepted for attempt in attempts)
    workers = psutil.Process(daemon.pid).children()
    assert [worker.environ()["OPENBLAS_NUM_THREADS"] for worker in workers] == ["1"] * 3
    daemon.kill()
    psutil.wait_procs(workers, timeout=10)
    assert all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers)


def test_without_the_model_it_runs_lite_says_so_once_and_keeps_its_speakers(
    start_daemon, model_path, tmp_path, monkeypatch
):
    for variable in ("HF_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    daemon = start_daemon(preset="default")
    with daemon.client() as client:
        assert client.health().preset == "lite"
        client.import_speaker(exported("ada"))
        daemon.stop()
        daemon.overrides["model"] = model_path
        daemon.start()
        assert client.speaker("ada").standing == "worth_reenrolling"
        client.enroll("ben", speech("ben"), RATE_HZ, consent="yes")
        assert [verify(client, name, speech("ada")).accepted for name in ("ada", "ben")] == [
            True,
            False,
        ]
        assert [verify(client, None, speech(name)).name for name in ("ada", "ben")] == [
            "ada",
            "ben",
        ]
        daemon.stop()
        del daemon.overrides["model"]
        daemon.start()
        with refused("model_needed"):
            client.verify("ben", RATE_HZ)
        daemon.stop()
        daemon.start()
    assert daemon.log_file.read_text().count("voxgate models pull") == 2  # once each time it went
