"""Why a recogniser is in its state, in the words that the journal and MQTT share."""

from nirscene.live.events import Reading
from nirscene.pipeline.states import UNKNOWN

UNCONFIRMED = "unconfirmed"  # the latest pair has a class, but too few pairs in a row agree on it


def reason_for(state: str, name: str, reading: Reading) -> str | None:
    """Why the recogniser `name` is `unknown` at `reading`. Other states need no reason."""
    if state != UNKNOWN:
        return None
    if result := reading.results.get(name):
        return result.reason or UNCONFIRMED
    return reading.withheld.get(name)
