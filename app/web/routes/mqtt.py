"""The MQTT broker's settings."""

from fastapi import APIRouter
from pydantic import BaseModel

from nirscene.store.mqtt_settings import Broker, MqttSettings
from nirscene.web.site import Body, TheService

router = APIRouter(prefix="/mqtt", tags=["set up"])


class MqttShown(BaseModel):
    broker: Broker | None
    has_password: bool


class MqttBody(MqttSettings, Body):
    pass


@router.get("")
async def mqtt_settings(service: TheService) -> MqttShown:
    """The password is never sent back."""
    saved = service.mqtt.settings
    broker = saved and Broker.model_construct(**saved.model_dump(exclude={"password"}))
    return MqttShown(broker=broker, has_password=bool(saved and saved.password))


@router.put("", status_code=204)
def set_mqtt(service: TheService, settings: MqttBody) -> None:
    """Leave the password out to keep the saved one."""
    service.mqtt.configure(settings)


@router.delete("", status_code=204)
def stop_mqtt(service: TheService) -> None:
    """Forget the broker, and remove the entities from Home Assistant."""
    service.mqtt.configure(None)


@router.post("/take-over", status_code=204)
def take_over(service: TheService) -> None:
    """Take the device name, and so the entities, of an installation that this one replaces."""
    service.mqtt.take_over()
