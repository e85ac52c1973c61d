"""A door as a Home Assistant event entity, described for MQTT discovery."""

import re
from importlib.metadata import version

import msgspec

from voxgate.errors import VoxgateError
from voxgate_tools.bridges.broker import TOPIC_PREFIX, BrokerAddress

# Home Assistant drops an event that renders empty. This covers the hop that the bridge cannot
# see, from the broker to a Home Assistant that was stalled.
DROP_IF_EXPIRED = "{{ value if as_timestamp(value_json.expires_at) > now().timestamp() else '' }}"


def door_id(address: BrokerAddress, door: str) -> str:
    """Stable, distinct for each door, and in the alphabet that discovery topics allow."""
    return "_".join(
        re.sub(r"[^A-Za-z0-9]", lambda match: f"-{ord(match[0]):x}-", part)
        for part in (address.prefix, door)
    )


def discovery(address: BrokerAddress, door: str, discovery_prefix: str) -> tuple[str, bytes]:
    """The topic and payload to retain. The entity of door `front` is `event.front_voice`."""
    discovery_prefix = discovery_prefix.strip("/")
    if not TOPIC_PREFIX.fullmatch(discovery_prefix):
        raise VoxgateError("bad_broker", f"{discovery_prefix!r} cannot be a discovery prefix")
    unique_id = door_id(address, door)
    config = {
        "name": "Voice",
        "unique_id": unique_id,
        "icon": "mdi:account-voice",
        "state_topic": address.topic(door, "event"),
        "availability_topic": address.topic(door, "availability"),
        "event_types": ["accept", "reject", "undecided"],
        "value_template": DROP_IF_EXPIRED,
        "device": {"identifiers": [unique_id], "name": door, "model": "voxgate door"},
        "origin": {"name": "voxgate", "sw_version": version("voxgate")},
    }
    return f"{discovery_prefix}/event/{unique_id}/config", msgspec.json.encode(config)
