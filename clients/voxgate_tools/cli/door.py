import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from voxgate import Client
from voxgate.address import KeyFile
from voxgate_tools.cli import options
from voxgate_tools.cli.door_panel import Display, DoorPanel
from voxgate_tools.door.attending import attend
from voxgate_tools.door.claims import SentClaims, typed_claims
from voxgate_tools.door.loudspeaker import DEFAULT_COMMAND, Loudspeaker
from voxgate_tools.extras import needs_extra
from voxgate_tools.microphone import find_microphone


@click.command()
@options.key
@options.endpoint
@options.device
@click.option(
    "--mqtt",
    metavar="URL",
    envvar="VOXGATE_MQTT",
    show_envvar=True,
    help="Take names from this broker's voxgate/DOOR/claim, and not from standard input.",
)
@click.option("--speak", is_flag=True, help=f"Read prompts aloud, with `{DEFAULT_COMMAND}`.")
@click.option(
    "--speak-with", metavar="COMMAND", help="Read them with this program, which gets them on stdin."
)
@options.as_json
def command(
    key: Path | None,
    endpoint: str | None,
    device: str | None,
    mqtt: str | None,
    speak: bool,
    speak_with: str | None,
    as_json: bool,
) -> None:
    """Run a door: take a claimed name, give the prompt, listen, and report the decision.

    Names come one a line on standard input, as a badge reader or keypad types them. The door is
    named by its key. It opens nothing itself: `voxgate bridge` passes its accepts on.
    """
    if key is None:
        raise click.UsageError(
            "a door needs --key; make one with `voxgate keys add NAME --role verify --out FILE`"
        )
    key_file = KeyFile.read(key)
    microphone = find_microphone(device)
    loudspeaker = Loudspeaker(speak_with or DEFAULT_COMMAND) if speak or speak_with else None
    with (
        Client(endpoint, key=key_file) as client,
        _claims_and_display(mqtt, key_file.name) as (claims, display),
        DoorPanel(key_file.name, as_json, loudspeaker, display) as panel,
    ):
        attend(client, claims, microphone, panel)


@contextmanager
def _claims_and_display(url: str | None, door: str) -> Iterator[tuple[Iterable[str], Display]]:
    if not url:
        yield typed_claims(sys.stdin.buffer), lambda event: None
        return
    from voxgate_daemon.server.logs import configure_logs

    with needs_extra("mqtt"):
        from voxgate_tools.bridges.broker import Broker, BrokerAddress
    configure_logs()
    address = BrokerAddress.parse(url)
    broker, claims = Broker(address), SentClaims()
    broker.subscribe(address.topic(door, "claim"), claims.add)
    with broker:
        yield claims, lambda event: broker.publish(address.topic(door, "prompt"), json.dumps(event))
