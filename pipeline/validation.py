"""The base of every settings class, and its errors in plain words."""

import difflib
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from nirscene.pipeline.errors import SettingsError


class Strict(BaseModel):
    """Frozen, finite and closed: a misspelt key is an error, not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _skip_empty_sections(cls, values: Any) -> Any:
        """A heading whose keys are all commented out means its defaults."""
        if not isinstance(values, dict):
            return values
        sections = {k for k, f in cls.model_fields.items() if isinstance(f.default, BaseModel)}
        return {k: v for k, v in values.items() if v is not None or k not in sections}

    @classmethod
    def parse(cls, values: Any, source: str = "settings") -> Self:
        """Validate `values`; a `SettingsError` names `source` and each faulty key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = "; ".join(_describe(cls, fault) for fault in error.errors())
            raise SettingsError(f"{source}: {faults}") from None


def _describe(root: type[BaseModel], fault: Any) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(str(fault["loc"][-1]), sorted(_keys(root)), n=1)
        hint = f" (did you mean '{close[0]}'?)" if close and close[0] != fault["loc"][-1] else ""
        return f"unknown key '{key}'{hint}"
    # The value is left out: it may be a password.
    message: str = fault["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message


def _keys(annotation: Any) -> set[str]:
    fields = getattr(annotation, "model_fields", {})
    nested = [field.annotation for field in fields.values()] + list(get_args(annotation))
    return set(fields).union(*map(_keys, nested))
