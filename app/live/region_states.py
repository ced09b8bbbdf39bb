"""How the states of a model with regions are named and summed up.

A model has one state, under its own name. A model with regions has one for each region instead,
under the name `MODEL/REGION`. Neither kind of name can hold a slash.
"""

from collections import Counter
from collections.abc import Mapping

from nirscene.pipeline.model import Model
from nirscene.pipeline.states import NOT_CLASSES


def state_name(model_name: str, region: str | None) -> str:
    return model_name if region is None else f"{model_name}/{region}"


def split_name(name: str) -> tuple[str, str | None]:
    """The inverse of `state_name`."""
    model_name, _, region = name.partition("/")
    return model_name, region or None


def state_names(model_name: str, model: Model) -> list[str]:
    """The name of each state that the model has."""
    return [state_name(model_name, region) for region in model.settings.regions] or [model_name]


def region_states(model_name: str, states: Mapping[str, str]) -> dict[str, str]:
    """Of all `states`, those of that model's regions, by region."""
    split = ((*split_name(name), state) for name, state in states.items())
    return {region: state for owner, region, state in split if region and owner == model_name}


def overall_state(model_name: str, states: Mapping[str, str]) -> str:
    """A model's own state, or those of its regions in a few words: "12 free, 8 taken"."""
    if model_name in states:
        return states[model_name]
    counts = Counter(region_states(model_name, states).values())
    ordered = sorted(counts, key=lambda state: (state in NOT_CLASSES, state))
    if len(ordered) == 1 and ordered[0] in NOT_CLASSES:
        return ordered[0]
    return ", ".join(f"{counts[state]} {state}" for state in ordered)
