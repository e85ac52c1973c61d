import asyncio
import base64

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import Webhook, WebhookVerificationError

from door_events import door_event
from ports import free_port
from voxgate import VoxgateError
from voxgate_tools.bridges import webhook
from voxgate_tools.bridges.webhook import WebhookOutlet, parse_secret, parse_url

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(webhook, "FIRST_PAUSE_SECONDS", 0.001)


def deliver(event, *statuses, headers=None, stall=False):
    """Whether it was delivered, and the (body, headers) received. The last status repeats."""
    requests = []

    async def receive(request):
        requests.append((await request.read(), dict(request.headers)))
        if stall:
            await asyncio.Event().wait()
        return web.Response(status=statuses[: len(requests)][-1], headers=headers)

    async def run():
        async with (
            RawTestServer(receive) as server,
            WebhookOutlet(str(server.make_url("/hook")), SECRET) as outlet,
        ):
            return await outlet.deliver(event)

    return asyncio.run(run()), requests


def test_the_reference_library_verifies_the_request():
    delivered, [(body, headers)] = deliver(door_event(name='Zoë "李"'), 204)
    assert delivered
    payload = Webhook(SECRET).verify(body, headers)
    assert payload["type"] == "door.accept"
    assert payload["data"]["name"] == 'Zoë "李"'
    assert "score" not in payload["data"]
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"front", b"vault"), headers)


def test_retries_keep_the_id_and_stop_at_a_success():
    delivered, requests = deliver(door_event(), 500, 429, 200)
    assert delivered
    assert len(requests) == 3
    assert len({headers["webhook-id"] for _, headers in requests}) == 1
    assert all(Webhook(SECRET).verify(*request) for request in requests)


def test_retries_are_bounded_and_a_redirect_is_not_followed():
    delivered, requests = deliver(door_event("reject"), 307, headers={"location": "/elsewhere"})
    assert (delivered, len(requests)) == (False, 8)


def test_a_stale_accept_is_never_sent_though_a_reject_is():
    assert deliver(door_event(seconds_left=0), 200) == (False, [])
    assert deliver(door_event("reject", seconds_left=0), 200)[0]


def test_no_retry_comes_after_the_accept_goes_stale():
    delivered, requests = deliver(door_event(), 503, 200, headers={"retry-after": "61"})
    assert (delivered, len(requests)) == (False, 1)


def test_a_stalled_request_is_abandoned_when_the_accept_goes_stale():
    delivered, requests = deliver(door_event(seconds_left=0.3), 200, stall=True)
    assert not delivered
    assert len(requests) <= 1


def test_a_receiver_that_is_down_is_a_failure_and_no_crash():
    async def run():
        async with WebhookOutlet(f"http://127.0.0.1:{free_port()}", SECRET) as outlet:
            return await outlet.deliver(door_event())

    assert asyncio.run(run()) is False


def test_gone_stops_the_bridge():
    with pytest.raises(VoxgateError, match="410"):
        deliver(door_event(), 410)


@given(st.binary(min_size=24, max_size=64), st.sampled_from(["", "\n", "\r\n"]))
def test_a_secret_is_read_as_the_reference_library_reads_it(key, ending):
    assert parse_secret(f"whsec_{base64.b64encode(key).decode()}{ending}") == key


@pytest.mark.parametrize("secret", ["", "hunter2", "whsec_c2hvcnQ=", f"{SECRET}!", "é" * 44])
def test_a_weak_or_mistyped_secret_is_refused(secret):
    with pytest.raises(VoxgateError, match="openssl rand"):
        parse_secret(secret)


@pytest.mark.parametrize("url", ["", "hub/hook", "ftp://hub", "http://", "http://hub:x"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(VoxgateError, match="https://HOST"):
        parse_url(url)
