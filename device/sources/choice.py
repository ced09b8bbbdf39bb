"""From settings to the source that they describe. Nothing is opened until it is used."""

from nirscene.device.rig import Hardware, Rig
from nirscene.device.settings import RigSettings
from nirscene.device.source import Source
from nirscene.device.sources.filter_rig import FilterRig
from nirscene.device.sources.pi_camera import PiCamera, PiSource


def source_for(settings: RigSettings, hardware: Hardware | None = None) -> Source:
    hardware = hardware or Hardware()
    if settings.camera.kind == "pi":
        return source_of(Rig(settings, hardware))
    # Imported here, because PyAV takes memory that a Pi camera has no use for.
    from nirscene.device.sources.stream import StreamCamera
    from nirscene.device.sources.video import VideoFile

    return (VideoFile if settings.camera.kind == "file" else StreamCamera)(settings, hardware)


def source_of(rig: Rig) -> Source:
    return FilterRig(rig) if rig.settings.has_filter else PiCamera(rig)


def reconfigured(source: Source, settings: RigSettings) -> Source:
    """The source to use in place of `source`. A Pi camera stays open if it can."""
    if isinstance(source, PiSource) and settings.camera.kind == "pi":
        same_kind = settings.has_filter == source.settings.has_filter
        source.rig.configure(settings)
        return source if same_kind else source_of(source.rig)
    source.close()
    return source_for(settings, source.hardware)
