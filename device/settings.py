"""Everything a rig's settings file can hold. docs/rig.md explains each key."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SerializationInfo, field_serializer, model_validator

from nirscene.device.address import PI, SourceKind, checked_source, kind_of, without_password
from nirscene.pipeline.validation import Strict

Pin = Annotated[int, Field(ge=0, le=27)]  # BCM numbers of the 40-pin header
ColourGain = Annotated[float, Field(ge=0.25, le=8)]
Dioptres = Annotated[float, Field(ge=0, le=32)]
ServoPosition = Annotated[float, Field(ge=-1, le=1)]
FilterKind = Literal["ir-cut", "nir-pass"]

UNNAMED = "camera"
REVEAL = "reveal"  # the serialisation context in which a password is written out


class CameraSettings(Strict):
    """Which camera to use. The keys after `width_px` apply only to a Pi camera."""

    source: Annotated[str, AfterValidator(checked_source)] = Field(
        default=PI, max_length=2000, repr=False
    )
    rotation: int = Field(default=0, ge=0, le=270, multiple_of=90)  # degrees clockwise
    verify_tls: bool = True
    number: int = Field(default=0, ge=0)
    width_px: int = Field(default=640, ge=64, le=2048)
    max_exposure_us: int = Field(default=100_000, ge=1000, le=1_000_000)
    max_gain: float = Field(default=8, ge=1, le=16)
    colour_gains: tuple[ColourGain, ColourGain] | None = None  # red, blue; None is automatic
    visible_focus_dioptres: Dioptres = 0.5
    nir_focus_dioptres: Dioptres = 0.5

    @property
    def kind(self) -> SourceKind:
        return kind_of(self.source)

    @property
    def shown_source(self) -> str:
        return without_password(self.source)

    @field_serializer("source")
    def _hide_password(self, source: str, info: SerializationInfo) -> str:
        return source if info.context == REVEAL else self.shown_source


class SwitcherSettings(Strict):
    """What moves the filter, and how it is wired."""

    kind: Literal["none", "manual", "h-bridge", "level", "servo"] = "none"
    pins: tuple[Pin, ...] = ()
    reversed: bool = False
    pulse_s: float = Field(default=0.1, ge=0.005, le=0.5)  # seconds of current can burn a coil
    settle_s: float = Field(default=0.3, ge=0, le=3)  # counted from the start of the move
    servo_positions: tuple[ServoPosition, ServoPosition] = (-0.6, 0.6)  # visible, NIR

    @model_validator(mode="after")
    def _has_its_pins(self) -> Self:
        needed = {"none": 0, "manual": 0, "h-bridge": 2}.get(self.kind, 1)
        if len(self.pins) != needed or len(set(self.pins)) != needed:
            example = [17, 27][:needed]
            raise ValueError(f"kind '{self.kind}' takes {needed} distinct pin(s), as in {example}")
        return self


class PaceSettings(Strict):
    """When pairs are taken."""

    mode: Literal["watch", "continuous", "interval"] = "watch"
    interval_s: float = Field(default=60, gt=0)
    glance_s: float = Field(default=0.5, ge=0.05, le=2)  # a glance also finds a stalled camera
    idle_s: float = Field(default=600, gt=0)
    changed_share: float = Field(default=0.005, gt=0, le=1)
    moves_per_hour: int = Field(default=120, ge=12)


class ConfirmSettings(Strict):
    """How many pairs must agree before a recogniser's state changes."""

    pairs: int = Field(default=3, ge=1, le=100)
    apart_s: float = Field(default=2, ge=0, le=600)
    margin: float = Field(default=0.15, ge=0, le=1)


class RigSettings(Strict):
    """The whole settings file of one camera."""

    name: str | None = Field(default=None, max_length=200)
    removed: bool = False  # under Set up; the file stays so that the camera does not come back
    filter: FilterKind = "ir-cut"
    lamp_pin: Pin | None = None
    daylight_lux: float = Field(default=2000, gt=0)
    camera: CameraSettings = Field(default_factory=CameraSettings)
    switcher: SwitcherSettings = Field(default_factory=SwitcherSettings)
    pace: PaceSettings = Field(default_factory=PaceSettings)
    steady: ConfirmSettings = Field(default_factory=ConfirmSettings)

    @model_validator(mode="after")
    def _lamp_has_its_own_pin(self) -> Self:
        if self.lamp_pin in self.switcher.pins:
            raise ValueError(f"`lamp_pin` {self.lamp_pin} is also a pin of the switcher")
        return self

    @property
    def shown_name(self) -> str:
        return self.name or UNNAMED

    @property
    def has_filter(self) -> bool:
        """Whether there is a filter to move, and so a NIR band."""
        return self.camera.source == PI and self.switcher.kind != "none"

    def for_series(self, pairs: int) -> Self:
        """Settings for taking that many pairs back to back; the last confirms the state."""
        steady = {"pairs": min(self.steady.pairs, pairs), "apart_s": 0}
        return self.changed(pace={"mode": "continuous"}, steady=steady)

    def changed(self, /, **changes: object) -> Self:
        """A validated copy; a dict changes only its own keys: `changed(pace={"idle_s": 60})`."""
        values = self.model_dump(exclude_unset=True, context=REVEAL)
        for key, value in changes.items():
            old = values.get(key)
            merge = isinstance(old, dict) and isinstance(value, dict)
            values[key] = old | value if merge else value  # type: ignore[operator]
        return self.parse(values)
