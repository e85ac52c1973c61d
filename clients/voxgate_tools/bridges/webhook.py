"""Door events as HTTP requests, signed to the Standard Webhooks specification 1.0."""

import asyncio
import base64
import random
import time
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Self

import aiohttp
import msgspec
import structlog
from standardwebhooks import Webhook
from yarl import URL

from voxgate.errors import VoxgateError
from voxgate_tools.bridges.events import DoorEvent

log = structlog.get_logger()

TRIES = 8
FIRST_PAUSE_SECONDS = 0.25
REQUEST_SECONDS = 15
# A reject opens nothing, so it may still be reported this long after it expired.
LATE_REPORT_SECONDS = 60


def parse_url(text: str) -> URL:
    try:
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    except ValueError:
        pass
    raise VoxgateError("bad_webhook", "the webhook must look like https://HOST[:PORT]/PATH")


def parse_secret(text: str) -> bytes:
    """The reference library skips stray characters and takes a key of any length; we do not."""
    try:
        key = base64.b64decode(text.strip().removeprefix("whsec_"), validate=True)
        if 24 <= len(key) <= 64:
            return key
    except ValueError:
        pass
    raise VoxgateError(
        "bad_secret",
        "the webhook secret must be whsec_ and 24 to 64 random bytes in base64; "
        'make one with: echo "whsec_$(openssl rand -base64 32)"',
    )


class WebhookOutlet:
    def __init__(self, url: str, secret: str) -> None:
        self._url = parse_url(url)
        self._signer = Webhook(parse_secret(secret))

    async def __aenter__(self) -> Self:
        # No limit on connections, or an accept could wait behind rejects that are being retried.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(REQUEST_SECONDS)
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def set_available(self, available: bool) -> None:
        """A webhook has no standing connection to report this on."""

    async def deliver(self, event: DoorEvent) -> bool:
        message_id = f"msg_{event.number}_{event.decided_at:%Y%m%d%H%M%S%f}"
        body = msgspec.json.encode(
            {"type": f"door.{event.outcome}", "timestamp": event.decided_at, "data": event}
        )
        grace_seconds = 0 if event.outcome == "accept" else LATE_REPORT_SECONDS
        pause_seconds = 0.0
        for tries in range(TRIES):
            if event.seconds_left(time.time()) + grace_seconds <= pause_seconds:
                break
            try:
                async with asyncio.timeout(event.seconds_left(time.time()) + grace_seconds):
                    await asyncio.sleep(pause_seconds)
                    asked_seconds = await self._post(message_id, body)
            except TimeoutError:
                break
            if asked_seconds is None:
                return True
            backoff_seconds = FIRST_PAUSE_SECONDS * 2**tries * random.uniform(0.8, 1.2)
            pause_seconds = max(asked_seconds, backoff_seconds)
        return False

    async def _post(self, message_id: str, body: bytes) -> float | None:
        """None once delivered; otherwise the seconds that the receiver asks us to wait, or 0."""
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body.decode()),
        }
        # Only the host is logged: the rest of a webhook's URL is often a secret.
        try:
            async with self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as response:
                status, retry_after = response.status, response.headers.get("retry-after", "")
        except (aiohttp.ClientError, TimeoutError) as error:
            log.warning("webhook failed", host=self._url.host, error=type(error).__name__)
            return 0
        if 200 <= status < 300:
            return None
        if status == HTTPStatus.GONE:
            raise VoxgateError(
                "webhook_gone", f"{self._url.host} answered 410 Gone: it wants no more webhooks"
            )
        log.warning("webhook failed", host=self._url.host, status=status)
        return float(retry_after) if retry_after.isdecimal() else 0
