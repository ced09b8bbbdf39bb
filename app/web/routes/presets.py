"""The presets that the page offers for a recogniser."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nirscene.offline.export.network import why_unavailable

router = APIRouter(tags=["teach"])


class Preset(BaseModel):
    name: str
    unavailable: str | None = Field(None, description="Why it cannot be trained on this machine")


@router.get("/presets")
def list_presets() -> list[Preset]:
    """The best choice for most uses comes first."""
    fused = Preset(name="fused", unavailable=why_unavailable())
    return [fused, Preset(name="scene"), Preset(name="place")]
