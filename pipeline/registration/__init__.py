"""Fit a similarity between the two exposures, or say why there is none."""

from nirscene.pipeline.registration.align import Alignment, align

__all__ = ["Alignment", "align"]
