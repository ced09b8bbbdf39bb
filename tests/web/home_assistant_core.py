"""Runs in Home Assistant's own Python: the real Core with only MQTT and automations, and no server.

Takes its settings as JSON in the first argument. Writes a JSON line for each change of state, event
and logged problem, and ends when its standard input does.
"""

import asyncio
import hashlib
import json
import logging
import sys
from types import SimpleNamespace

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components import image
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component


def tell(kind, **fields):
    print(json.dumps({"kind": kind} | fields, default=str), flush=True)


class Problems(logging.Handler):
    def emit(self, record):
        tell("log", level=record.levelname, source=record.name, message=self.format(record))


async def start(folder, broker, automations):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    assert await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update({"http", "file_upload"})
    hass.http = SimpleNamespace(register_view=lambda view: None)

    async def state_changed(event):
        entity, state = event.data["entity_id"], event.data["new_state"]
        fields = {"state": state.state, "attributes": dict(state.attributes)} if state else {}
        entry = entity_registry.async_get(hass).async_get(entity)
        if entry and entry.device_id:
            fields["device"] = device_registry.async_get(hass).async_get(entry.device_id).name
        if state and state.domain == "image" and state.state not in ("unknown", "unavailable"):
            content = (await image.async_get_image(hass, entity)).content
            fields["sha256"] = hashlib.sha256(content).hexdigest()
        tell("state", entity=entity, **fields)

    hass.bus.async_listen("state_changed", state_changed)
    hass.services.async_register("notify", "notify", lambda call: tell("notified", **call.data))
    assert await async_setup_component(hass, "automation", {"automation": automations})
    await hass.async_start()
    flows = hass.config_entries.flow
    form = await flows.async_init("mqtt", context={"source": "user"})
    other = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
    made = await flows.async_configure(form["flow_id"], broker | {"other_settings": other})
    assert made["type"] == "create_entry", made
    return hass


async def main():
    logging.basicConfig(level=logging.WARNING, handlers=[Problems()])
    hass = await start(**json.loads(sys.argv[1]))
    tell("ready")
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


asyncio.run(main())
