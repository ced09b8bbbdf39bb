"""The source that suits a Pi camera's rig."""

from nirscene.device.rig import Rig
from nirscene.device.source import Source
from nirscene.device.sources.filter_rig import FilterRig
from nirscene.device.sources.pi_camera import PiCamera


def source_of(rig: Rig) -> Source:
    return FilterRig(rig) if rig.settings.has_filter else PiCamera(rig)
