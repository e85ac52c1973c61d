"""Every role against every operation, over real TCP."""

import json
import os
import select
import socket as sockets
import sys
import time

import msgpack
import pytest
import zmq

from engines import RATE_HZ, SILENCE, exported, refused, speech, verify
from needs import need
from voxgate import Client
from voxgate_daemon.store.client_keys import ROLES

pytest_plugins = ["daemons"]


def enroll(client):
    client.enroll("new", speech("ben"), RATE_HZ, consent="yes", replace=True)


OPERATIONS = {
    "health": (ROLES, lambda client: client.health()),
    "verify": (["verify"], lambda client: verify(client, "ada", SILENCE)),
    "identify": (["verify"], lambda client: verify(client, None, SILENCE)),
    "enroll": (["enroll"], enroll),
    "watch": (["watch"], lambda client: client.watch().close()),
    "history": (["watch"], lambda client: client.history()),
    "list": ([], lambda client: client.speakers()),
    "show": ([], lambda client: client.speaker("ada")),
    "export": ([], lambda client: client.export_speaker("ada")),
    "import": ([], lambda client: client.import_speaker(exported("cleo"))),
    "unlock": ([], lambda client: client.unlock("ada")),
    "delete": ([], lambda client: client.delete("ben")),
}


@pytest.fixture(scope="module")
def site(start_module_daemon):
    daemon = start_module_daemon()
    with daemon.client() as owner:
        for name in ("ada", "ben"):
            owner.import_speaker(exported(name))
    daemon.keys = {role: daemon.add_key(f"{role} key", role) for role in ROLES}
    return daemon


@pytest.fixture
def bare_socket(site):
    """A client made from docs/protocol.md, with none of our code."""
    context = zmq.Context()

    def connect(key_file, routing_id=None, endpoint=None):
        socket = context.socket(zmq.DEALER)
        socket.routing_id, socket.rcvtimeo = routing_id or os.urandom(16).hex().encode(), 10_000
        if key_file:
            key = json.loads(key_file.read_text())
            socket.curve_serverkey = key["server_key"].encode()
            socket.curve_publickey = key["public_key"].encode()
            socket.curve_secretkey = key["secret_key"].encode()
        socket.connect(endpoint or site.listen)
        return socket

    yield connect
    context.destroy(linger=0)


def ask(socket, **message):
    socket.send(msgpack.packb({"v": 1, **message}))
    return msgpack.unpackb(socket.recv())


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("role", ROLES)
def test_a_role_may_do_its_own_operations_and_no_others(site, role, operation):
    allowed, run = OPERATIONS[operation]
    with Client(key=site.keys[role]) as client:
        if role in ("admin", *allowed):
            run(client)
        else:
            with refused("forbidden"):
                run(client)


def test_only_an_admin_sees_scores_and_counts(site):
    for role, sees in (("verify", False), ("admin", True)):
        with Client(key=site.keys[role]) as client:
            decision = verify(client, "ada", speech("ada"))
            assert decision.accepted
            assert (decision.score is not None) == (client.health().speakers is not None) == sees
    with site.client() as owner:
        assert [event.source for event in owner.history(2)] == ["verify key", "admin key"]


def test_a_revoked_key_is_out_at_once_on_old_and_new_connections(site):
    key = site.add_key("temporary", "verify")
    with Client(key=key) as connected:
        assert connected.health().source == "temporary"
        site.revoke_key("temporary")
        with refused("unauthorized"):
            connected.health()
    with Client(key=key) as fresh, refused("unauthorized"):
        fresh.health()


def test_without_curve_nothing_is_answered(site, bare_socket):
    socket = bare_socket(None)
    socket.send(msgpack.packb({"type": "get_health", "v": 1, "id": 1}))
    assert not socket.poll(500)
    with refused("key_needed"):
        Client(site.listen)


def test_a_key_cannot_feed_anothers_attempt_even_with_its_routing_id(site, bare_socket):
    route = os.urandom(16).hex().encode()
    door = bare_socket(site.keys["verify"], route)
    assert ask(door, type="verify", id=1, name="ada", rate=RATE_HZ)["type"] == "started"
    door.close()
    other = bare_socket(site.add_key("other door", "verify"), route)
    reply = ask(other, type="chunk", id=1, seq=0, format="s16le", data=bytes(speech("ada")))
    assert reply["code"] == "unknown_stream"


def test_broken_messages_are_refused_and_the_connection_goes_on(site, bare_socket):
    socket = bare_socket(site.keys["verify"])
    socket.send_multipart([b"x" * 1000] * 1000)
    assert msgpack.unpackb(socket.recv())["code"] == "bad_message"
    assert ask(socket, type="chunk", id=1, data=bytes(2 << 20))["code"] == "too_large"
    assert ask(socket, type="get_health", id=2)["source"] == "verify key"
    guessable = bare_socket(site.keys["verify"], b"door")
    assert ask(guessable, type="get_health", id=1)["code"] == "weak_routing_id"


def test_a_message_that_never_ends_is_cut_off(site, bare_socket):
    need(sys.platform == "linux", "Linux")
    with sockets.create_server(("127.0.0.1", 0)) as relay, Client(key=site.keys["admin"]) as other:
        attempt = other.identify(RATE_HZ)
        client = bare_socket(
            site.keys["verify"], endpoint=f"tcp://127.0.0.1:{relay.getsockname()[1]}"
        )
        client.send_multipart([bytes(1 << 20)] * 50)
        daemon_port = int(site.listen.rpartition(":")[2])
        with (
            relay.accept()[0] as near,
            sockets.create_connection(("127.0.0.1", daemon_port)) as far,
        ):
            # ZeroMQ sends only whole messages, so a relay keeps back the end of this one.
            passed = 0
            while True:
                sources = [far, near] if passed < 40 << 20 else [far]
                readable = select.select(sources, [], [], 8)[0]
                assert readable, "the daemon kept the connection"
                try:
                    if not (data := readable[0].recv(1 << 20)):
                        break
                    (far if readable[0] is near else near).sendall(data)
                except ConnectionError:
                    break
                passed += len(data)
        assert "endless_message" in site.log_file.read_text()
        attempt.feed(speech("ada"))
        assert attempt.finish().accepted


def test_whole_messages_are_not_cut_off_however_many(site, bare_socket):
    client = bare_socket(site.keys["verify"])
    for _ in range(3):
        for _ in range(20):
            client.send(bytes(1 << 20))
        assert all(msgpack.unpackb(client.recv())["code"] == "bad_message" for _ in range(20))
        time.sleep(0.3)
    assert ask(client, type="get_health", id=1)["type"] == "health"
