"""Who may talk to the console: only its own page, opened through the link with the token."""

import hmac

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

LOOPBACK_NAMES = {"127.0.0.1", "localhost"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(token: str) -> Middleware:
    """The token starts every path. A cookie would go to every other port of this host too."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any port will do, for SSH tunnels. Another name means a site that resolves to loopback.
        if request.host.partition(":")[0] not in LOOPBACK_NAMES:
            raise web.HTTPForbidden(text="The console answers only as 127.0.0.1 or localhost.")
        only_reads = request.method in ("GET", "HEAD") and "Upgrade" not in request.headers
        origin = request.headers.get("Origin")
        if origin != f"http://{request.host}" and not (origin is None and only_reads):
            raise web.HTTPForbidden(text="The console answers only its own page.")
        given = request.path.removeprefix("/").partition("/")[0]
        if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(text="Open the link that `voxgate console` printed.")
        return await handler(request)

    return check


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
