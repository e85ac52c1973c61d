import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from voxgate import AsyncClient
from voxgate_daemon.server.logs import configure_logs
from voxgate_tools.bridges.events import Doors
from voxgate_tools.bridges.relay import Outlet, relay
from voxgate_tools.cli import options
from voxgate_tools.extras import needs_extra
from voxgate_tools.until_stopped import run_until_stopped


@click.group("bridge")
def command() -> None:
    """Pass doors' decisions on to MQTT or a webhook.

    An accept is passed on only from a prompted verification made with a door's key, and only
    within five seconds.
    """


def bridge(make_outlet: Callable[..., Outlet]) -> Callable[..., None]:
    """Add the options that every bridge has, and run the outlet that the command makes."""

    @click.option(
        "--door",
        "names",
        multiple=True,
        required=True,
        metavar="NAME",
        help="The name of a door's key. May be repeated.",
    )
    @click.option(
        "--allow-unprompted",
        is_flag=True,
        help="Also pass on accepts that had no prompt. A recording can then open the door.",
    )
    @options.data
    @options.endpoint
    @options.key
    @functools.wraps(make_outlet)
    def run(
        names: tuple[str, ...],
        allow_unprompted: bool,
        data: Path | None,
        endpoint: str | None,
        key: Path | None,
        **rest: Any,
    ) -> None:
        configure_logs()
        doors = Doors(names, allow_unprompted=allow_unprompted)
        outlet = make_outlet(doors, **rest)
        run_until_stopped(relay(AsyncClient(endpoint, key=key, data=data), doors, outlet))

    return run


@command.command()
@click.argument("broker", envvar="VOXGATE_MQTT")
@click.option(
    "--discovery-prefix",
    default="homeassistant",
    show_default=True,
    metavar="TOPIC",
    help="Home Assistant's discovery prefix.",
)
@bridge
def mqtt(doors: Doors, broker: str, discovery_prefix: str) -> Outlet:
    """Publish to an MQTT broker, with Home Assistant discovery.

    BROKER is mqtt://USER:PASSWORD@HOST:PORT, or mqtts:// for TLS. To keep the password out of the
    process list, set VOXGATE_MQTT instead.
    """
    with needs_extra("mqtt"):
        from voxgate_tools.bridges.broker import BrokerAddress
        from voxgate_tools.bridges.mqtt import MqttOutlet

    return MqttOutlet(BrokerAddress.parse(broker), doors.names, discovery_prefix)


@command.command()
@click.argument("url", envvar="VOXGATE_WEBHOOK")
@click.option(
    "--secret",
    required=True,
    envvar="VOXGATE_WEBHOOK_SECRET",
    show_envvar=True,
    metavar="whsec_...",
    help="The signing secret. Prefer the variable, which other users cannot read.",
)
@bridge
def webhook(_doors: Doors, url: str, secret: str) -> Outlet:
    """POST to URL (or VOXGATE_WEBHOOK), signed to the Standard Webhooks specification."""
    with needs_extra("webhook"):
        from voxgate_tools.bridges.webhook import WebhookOutlet

    return WebhookOutlet(url, secret)
