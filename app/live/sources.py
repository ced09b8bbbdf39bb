"""From settings to the source that they describe. No camera is opened until it is used."""

from nirscene.device.rig import Hardware, Rig
from nirscene.device.settings import RigSettings
from nirscene.device.source import Source
from nirscene.device.sources.choice import source_of
from nirscene.device.sources.pi_camera import PiSource


def source_for(settings: RigSettings, hardware: Hardware | None = None) -> Source:
    hardware = hardware or Hardware()
    if settings.camera.kind == "pi":
        return source_of(Rig(settings, hardware))
    # Imported here, because they take memory that a Pi camera has no use for.
    if settings.camera.kind == "file":
        from nirscene.live.recorded import RecordedSource

        return RecordedSource(settings, hardware)
    from nirscene.device.sources.stream import StreamCamera

    return StreamCamera(settings, hardware)


def reconfigured(source: Source, settings: RigSettings) -> Source:
    """The source to use in place of `source`. A Pi camera stays open if it can."""
    if isinstance(source, PiSource) and settings.camera.kind == "pi":
        same_kind = settings.has_filter == source.settings.has_filter
        source.rig.configure(settings)
        return source if same_kind else source_of(source.rig)
    source.close()
    return source_for(settings, source.hardware)
