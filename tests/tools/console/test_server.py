import asyncio
import json

import aiohttp
import pytest
from yarl import URL

from commands import outcome, start
from consoles import running_console
from voxgate_tools.demo.voices import ADA, RATE_HZ

pytest_plugins = ["daemons", "enrolled"]


@pytest.fixture(scope="module")
def link(ada_daemon):
    with running_console(ada_daemon) as link:
        yield URL(link)


def fetch(method, url, **headers):
    async def ask():
        async with aiohttp.request(method, url, headers=headers) as response:
            await response.read()
            return response

    return asyncio.run(ask())


def converse(url, *messages, origin=None):
    """Everything that the server says to these messages."""

    async def talk():
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(url, origin=origin or str(url.origin())) as socket,
        ):
            for message in messages:
                await (socket.send_str if isinstance(message, str) else socket.send_bytes)(message)
            return [reply.json() async for reply in socket]

    return asyncio.run(talk())


def test_the_page_is_on_loopback_and_may_load_nothing_from_elsewhere(link):
    response = fetch("GET", link)
    assert (link.host, response.status) == ("127.0.0.1", 200)
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["/", "/api/overview", "/wrong/api/overview", "/é/page/main.js"])
def test_nothing_is_served_without_the_token(link, path):
    assert fetch("GET", link.with_path(path)).status == 403


def test_another_host_name_is_refused(link):
    assert fetch("GET", link, Host=f"elsewhere.test:{link.port}").status == 403
    assert fetch("GET", link, Host="localhost:9000").status == 200


@pytest.mark.parametrize("origin", [None, "null", "http://elsewhere.test", "http://127.0.0.1:1"])
def test_only_the_pages_own_origin_may_delete(ada_daemon, link, origin):
    headers = {"Origin": origin} if origin else {}
    assert fetch("POST", link / "api/delete" % {"name": "ada"}, **headers).status == 403
    with ada_daemon.client() as owner:
        assert owner.speaker("ada").name == "ada"


def test_another_origin_cannot_open_a_recording(link):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        converse(link / "api/verify", origin="http://elsewhere.test")


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        (["{"], "bad_message"),
        (['{"name": "ada", "rate_hz": 1}'], "bad_rate"),
        (['{"name": "-", "rate_hz": 16000}'], "bad_name"),
        (['{"name": "zed", "rate_hz": 16000}'], "unknown_speaker"),
        (['{"name": "ada", "rate_hz": 16000}', b"odd"], "bad_message"),
    ],
)
def test_a_bad_recording_gets_a_coded_error(link, messages, code):
    assert converse(link / "api/verify", *messages)[-1]["code"] == code


def test_a_short_enrollment_is_refused_and_stores_nothing(ada_daemon, link):
    request = json.dumps({"name": "eve", "consent": "form", "rate_hz": RATE_HZ})
    replies = converse(link / "api/enroll", request, ADA.test()[: 2 * RATE_HZ].tobytes(), "save")
    assert replies[-1]["code"] == "too_short"
    with ada_daemon.client() as owner:
        assert [speaker.name for speaker in owner.speakers()] == ["ada"]


def test_a_doors_key_cannot_run_the_console(ada_daemon):
    with start("console", "--key", ada_daemon.add_key("front", "verify"), "--port", 0) as child:
        status, stdout, stderr = outcome(child)
    assert (status, stdout) == (2, "")
    assert "admin key" in stderr
