"""Why a recogniser is in its state, in the words that the journal and MQTT share."""

from nirscene.live.events import Reading
from nirscene.live.region_states import split_name
from nirscene.pipeline.states import UNKNOWN

UNCONFIRMED = "unconfirmed"  # the latest pair has a class, but too few pairs in a row agree on it


def reason_for(state: str, name: str, reading: Reading) -> str | None:
    """Why that recogniser or region is `unknown` at `reading`. Other states need no reason."""
    if state != UNKNOWN:
        return None
    if result := reading.result_of(name):
        return result.reason or UNCONFIRMED
    return reading.withheld.get(split_name(name)[0])
