"""Keep a model of one view looking at the same place when its camera is knocked."""

from nirscene.pipeline.steadying.pose import Pose
from nirscene.pipeline.steadying.reference import Reference
from nirscene.pipeline.steadying.steadier import Steadier

__all__ = ["Pose", "Reference", "Steadier"]
