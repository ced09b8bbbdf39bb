"""The cameras and their settings, and the simulated scene."""

from typing import Any

from fastapi import APIRouter

from nirscene.device.doctor import Check
from nirscene.device.settings import RigSettings
from nirscene.device.sources.checks import UsbCamera, usb_cameras
from nirscene.live.cameras import MAIN
from nirscene.store.errors import MissingError
from nirscene.web.site import Body, TheService, TheSetup, TheSite

router = APIRouter(tags=["set up"])


class Scene(Body):
    folder: str | None


@router.post("/cameras", status_code=201)
def add_camera(service: TheService, settings: dict[str, Any]) -> RigSettings:
    """Save and start a camera, such as `{"name": "porch", "camera": {"source": "rtsp://…"}}`."""
    return service.add_camera(settings).settings


@router.delete("/cameras/{name}", status_code=204)
def remove_camera(service: TheService, name: str) -> None:
    """Refused while a recogniser belongs to it, and for the only camera."""
    service.remove_camera(name)


@router.get("/rig")
async def rig_settings(setup: TheSetup) -> RigSettings:
    """A password in `camera.source` is shown as stars. Sending that text back keeps it."""
    return setup.settings


@router.get("/rig/cameras")
def list_usb_cameras() -> list[UsbCamera]:
    """The USB cameras that are plugged in, each with its value for `camera.source`."""
    return usb_cameras()


@router.patch("/rig")
def change_rig(setup: TheSetup, changes: dict[str, Any]) -> RigSettings:
    """Apply and save the keys given, such as `{"name": "gate", "camera": {"rotation": 90}}`."""
    return setup.change(changes)


@router.post("/rig/checks")
def check_rig(setup: TheSetup, changes: dict[str, Any] | None = None) -> list[Check]:
    """What `nirscene doctor` does. A body like that of `PATCH` is tried out, and not saved."""
    return setup.check(changes)


@router.post("/rig/calibration")
def calibrate_rig(setup: TheSetup) -> RigSettings:
    """What `nirscene calibrate` does. Answers after about a minute."""
    return setup.calibrate()


@router.post("/simulation", status_code=204)
def show_scene(site: TheSite, scene: Scene) -> None:
    """Hold the folder's next scene before the simulated camera; null goes round them all again."""
    if site.simulation is None:
        raise MissingError("This rig is not simulated")
    members = [index for index, name in enumerate(site.scene_folders) if name == scene.folder]
    if scene.folder is not None and not members:
        raise MissingError(f"No simulated scene is in a folder called {scene.folder!r}")
    later = [index for index in members if index > site.simulation.index]
    site.simulation.choose(next(iter(later + members), None))
    site.scene_held = bool(members)
    site.service.setups[MAIN].take_pair()
