"""A headless Home Assistant with the example automation, run by test_home_assistant.py.

Usage: run_home_assistant.py FOLDER BROKER_PORT AUTOMATION. It prints each change of an event
entity and each unlock, and stops when its standard input ends.
"""

import asyncio
import sys

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml


@core.callback
def report_change(event):
    if event.data["entity_id"].startswith("event.") and (state := event.data["new_state"]):
        print(state.entity_id, state.attributes.get("event_type", state.state), flush=True)


async def report_unlock(call):
    print("unlock", *call.data["entity_id"], flush=True)


async def main(folder, port, automation):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    assert await bootstrap.async_load_base_functionality(hass)
    # MQTT asks for these only for its set-up pages; marked as loaded, they open no port.
    hass.config.components.update({"http", "file_upload"})
    hass.services.async_register("lock", "unlock", report_unlock)
    hass.bus.async_listen("state_changed", report_change)

    # The automation starts first, so that it sees the restored state arrive.
    assert await async_setup_component(hass, "automation", {"automation": [load_yaml(automation)]})
    await hass.async_start()
    assert await async_setup_component(hass, "mqtt", {})
    if not hass.config_entries.async_entries("mqtt"):
        entry = config_entries.ConfigEntry(
            domain="mqtt",
            data={"broker": "127.0.0.1", "port": int(port), "protocol": "5"},
            title="broker",
            source="user",
            version=2,
            minor_version=1,
            options={},
            unique_id=None,
            discovery_keys={},
            subentries_data=None,
        )
        await hass.config_entries.async_add(entry)
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
