"""Reasons to say "unknown" whatever the head thinks. Training's report passes the same gates."""

from nirscene.pipeline.light import Light
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.stages import Decision, Reason
from nirscene.pipeline.steadying import Pose


def reason_for_unknown(
    manifest: Manifest, light: Light, same_scene: bool, pose: Pose | None, decision: Decision
) -> Reason | None:
    """Why the top class of `decision` is not given as the answer; None if it is."""
    # To the unusual head a bare floor can be usual, and a covered or turned camera is news.
    finds_news = manifest.settings.head == "unusual"
    if finds_news and light.blind:
        return "no signal"
    if not light.signals and not finds_news:
        best = manifest.classes[int(decision.probabilities.argmax())]
        taught_as_plain = any(
            (plain.name, plain.blind) == (best, light.blind)
            and plain.darkest <= light.white <= plain.brightest
            for plain in manifest.plain_classes
        )
        if not taught_as_plain:
            return "no signal"
        return None if decision.doubt == "hidden" else decision.doubt  # it is meant to look covered
    if not same_scene:
        return "different scenes"
    if pose and pose.moved and not finds_news:
        return "moved"
    if manifest.reader_in(light.lighting) is None:
        return "unfamiliar light"
    return decision.doubt
