import hashlib
import json
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner
from huggingface_hub import constants

from onnx_models import tiny_model
from voxgate import VoxgateError
from voxgate_daemon import model_files
from voxgate_daemon.model_files import cache_folder, find_network, pull
from voxgate_tools.cli import main

MODEL = tiny_model()
PIN = replace(model_files.PIN, size_bytes=len(MODEL), sha256=hashlib.sha256(MODEL).hexdigest())


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.command)
        pinned = self.path == f"/{PIN.repository}/resolve/{PIN.revision}/{PIN.file}"
        self.send_response(self.server.status if pinned else 404)
        self.send_header("X-Repo-Commit", PIN.revision)
        self.send_header("ETag", f'"{PIN.sha256}"')
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


def point_at(monkeypatch, port):
    template = f"http://127.0.0.1:{port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    """A local stand-in for the Hub, and an empty cache."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.body, server.status, server.requests = MODEL, 200, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        point_at(monkeypatch, server.server_port)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(model_files, "PIN", PIN)
        monkeypatch.setattr(model_files, "user_cache_path", lambda name: tmp_path / name)
        yield server
        server.shutdown()


def test_the_first_start_downloads_the_model_and_later_ones_do_not(hub):
    first = find_network(None, download=True)
    assert "GET" in hub.requests
    hub.requests.clear()
    assert find_network(None, download=True).extractor == first.extractor
    assert hub.requests == []


def test_nothing_is_downloaded_unless_allowed(hub):
    assert find_network(None, download=False) is None
    assert hub.requests == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (tiny_model(seed=1), 200, "pinned SHA-256"),
        (b"<html>Sign in to the Wi-Fi</html>", 200, "not the pinned"),
        (MODEL, 403, "403"),
        (MODEL, 503, "503"),
    ],
    ids=["other weights", "captive portal", "refused", "down"],
)
def test_a_bad_download_names_its_cause_and_leaves_nothing(hub, body, status, cause):
    hub.body, hub.status = body, status
    with pytest.raises(VoxgateError, match=cause):
        pull()
    assert list(cache_folder().iterdir()) == []


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_hub_is_given_up_on_with_a_reason(monkeypatch, caplog, listening):
    monkeypatch.setattr(model_files, "_HUB_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        point_at(monkeypatch, dead.getsockname()[1])
        assert find_network(None, download=True) is None
    assert ("timed out" if listening else "refused") in caplog.text


def test_offline_mode_is_respected(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(VoxgateError, match="HF_HUB_OFFLINE"):
        pull()
    assert hub.requests == []


def test_a_damaged_download_is_never_run_and_is_replaced():
    pull().write_bytes(tiny_model(seed=1))
    assert find_network(None, download=False) is None
    assert pull().read_bytes() == MODEL


def test_a_folder_stands_for_its_one_model(tmp_path):
    (tmp_path / "mine.onnx").write_bytes(MODEL)
    (tmp_path / "._mine.onnx").write_bytes(b"Finder's notes")
    assert find_network(tmp_path, download=False).size == 16
    (tmp_path / "other.onnx").write_bytes(MODEL)
    with pytest.raises(VoxgateError, match=r"2 \.onnx files"):
        find_network(tmp_path, download=False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "not a file"),
        (b"", "not an ONNX model"),
        (MODEL[:1000], "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not an ONNX model"),
        (tiny_model(bands=40), "filter banks"),
        (tiny_model(pooled=False), "one embedding"),
    ],
    ids=["missing", "empty", "cut short", "LFS pointer", "other input", "other output"],
)
def test_a_named_model_that_is_unusable_is_an_error_and_not_a_fallback(
    hub, tmp_path, content, cause
):
    path = tmp_path / "model.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(VoxgateError, match=cause):
        find_network(path, download=True)
    assert hub.requests == []


def test_the_commands_pull_into_a_folder_and_show_it(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["models", *map(str, arguments)])

    missing = run("show")
    assert missing.exit_code == 2
    assert "voxgate models pull" in missing.stderr
    pulled = json.loads(run("pull", "--to", tmp_path / "stick", "--json").stdout)
    assert pulled["path"] == str(tmp_path / "stick" / PIN.file)
    shown = run("show", "--model", tmp_path / "stick").stdout
    assert pulled["extractor"] in shown
    assert "calibrated for it" in shown
