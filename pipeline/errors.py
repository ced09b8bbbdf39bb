"""Errors whose message is meant for the user: what arrived, what was expected, what to try."""


class NirsceneError(Exception):
    """Root of every error that nirscene raises on purpose."""


class InputError(NirsceneError, ValueError):
    """An image, array or dataset cannot be used."""


class SettingsError(NirsceneError, ValueError):
    """A setting is unknown or out of range."""


class ModelError(NirsceneError, ValueError):
    """A model file is damaged, too large or from a newer release."""
