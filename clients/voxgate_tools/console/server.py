"""The console's routes. Each one is a call to the daemon; nothing is decided here."""

import asyncio
import os
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from voxgate import AsyncClient, Client, VoxgateError
from voxgate.address import Address
from voxgate.messages import OWNER
from voxgate_tools.console import recordings
from voxgate_tools.console.guard import add_headers, guard

HOST = "127.0.0.1"
PAGE = Path(__file__).parent / "page"
SPEAKERS_SHOWN = 500
DECISIONS_SHOWN = 50


async def serve(address: Address, port: int, announce: Callable[[str], None]) -> None:
    """Serve until cancelled. `announce` is given the link, which holds a new token."""
    async with AsyncClient(address.endpoint, key=address.key) as client:
        health = await client.health()
        # A try made with a door's key would open that door.
        if health.source != OWNER and "admin" not in health.roles:
            raise VoxgateError(
                "forbidden", f"the console needs an admin key, and {health.source} is not one"
            )
        token = secrets.token_urlsafe(24)
        connect = partial(Client, address.endpoint, key=address.key)
        # The access log would hold the token.
        runner = web.AppRunner(
            _application(client, connect, token), access_log=None, shutdown_timeout=1
        )
        await runner.setup()
        try:
            await _listen(runner, port)
            announce(f"http://{HOST}:{runner.addresses[0][1]}/{token}/")
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, port: int) -> None:
    try:
        await web.TCPSite(runner, HOST, port).start()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise VoxgateError("bad_port", f"port {port}: {cause}; choose another --port") from None


def _application(client: AsyncClient, connect: Callable[[], Client], token: str) -> web.Application:
    app = web.Application(middlewares=[guard(token), _refusals_as_json])
    app.on_response_prepare.append(add_headers)
    root = f"/{token}"
    app.add_routes(
        [
            web.get(root, _add_slash),
            web.get(f"{root}/", _index),
            web.static(f"{root}/page", PAGE),
            web.get(f"{root}/api/overview", partial(_overview, client)),
            web.get(f"{root}/api/enroll", partial(recordings.record, recordings.enroll, connect)),
            web.get(f"{root}/api/verify", partial(recordings.record, recordings.verify, connect)),
            web.post(f"{root}/api/delete", partial(_change_speaker, client.delete)),
            web.post(f"{root}/api/unlock", partial(_change_speaker, client.unlock)),
        ]
    )
    return app


async def _add_slash(request: web.Request) -> web.StreamResponse:
    raise web.HTTPFound(f"{request.path}/")


async def _index(_request: web.Request) -> web.StreamResponse:
    return web.FileResponse(PAGE / "index.html")


async def _overview(client: AsyncClient, request: web.Request) -> web.StreamResponse:
    health = await client.health()
    speakers = await client.speakers(limit=SPEAKERS_SHOWN)
    # Among more speakers than are shown, any one is still found by the full name.
    if (name := request.query.get("find")) and (health.speakers or 0) > len(speakers):
        with suppress(VoxgateError):
            found = await client.speaker(name)
            speakers += [found] if found not in speakers else []
    decisions = await client.history(DECISIONS_SHOWN)
    return _json({"health": health, "speakers": speakers, "decisions": decisions})


async def _change_speaker(
    change: Callable[[str], Awaitable[None]], request: web.Request
) -> web.StreamResponse:
    await change(request.query.get("name", ""))
    return _json({})


@web.middleware
async def _refusals_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except VoxgateError as error:
        return _json({"code": error.code, "message": error.message}, status=409)


def _json(value: object, status: int = 200) -> web.Response:
    return web.json_response(body=msgspec.json.encode(value), status=status)
