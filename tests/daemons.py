"""Real daemons for tests. Use with `pytest_plugins = ["daemons"]`."""

import shutil
import tempfile
from pathlib import Path

import pytest

from voxgate import Client
from voxgate_daemon.keys import add_key
from voxgate_daemon.launch import Daemon
from voxgate_daemon.settings import load_settings
from voxgate_daemon.store.store import Store

# With no worker processes a daemon starts soonest. Ask for `workers=1` to get the real thing.
QUICK = {"preset": "lite", "download": False, "workers": 0, "listen": "tcp://127.0.0.1:*"}


class DaemonUnderTest(Daemon):
    @property
    def settings(self):
        return load_settings(self.folder, None, self.overrides)

    def store(self):
        return Store.open(self.settings)

    def add_key(self, name, *roles, doors=()):
        """The path of a new key file."""
        file = Path(tempfile.mkdtemp(dir=self.folder)) / "client.key"
        add_key(self.settings, name, roles, file, doors=doors)
        return file

    def keyed_client(self, name, *roles, doors=()):
        return Client(key=self.add_key(name, *roles, doors=doors))

    def revoke_key(self, name):
        with self.store() as store:
            store.keys.revoke(name, 0.0)


def _starter():
    # Not pytest's tmp_path: a socket's path may have only about 100 bytes.
    root = Path(tempfile.mkdtemp(prefix="voxgate-"))
    started = []

    def start(folder=None, evaluation=None, **overrides):
        daemon = DaemonUnderTest(folder or root / str(len(started)), QUICK | overrides, evaluation)
        started.append(daemon)
        daemon.start()
        return daemon

    yield start
    for daemon in started:
        daemon.stop()
    shutil.rmtree(root)


@pytest.fixture
def start_daemon():
    """`start_daemon(**settings)` gives a running daemon, which is stopped after the test."""
    yield from _starter()


@pytest.fixture(scope="module")
def start_module_daemon():
    """The same, for a daemon that a whole file shares."""
    yield from _starter()


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()
