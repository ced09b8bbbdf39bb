"""Refusals that the HTTP API tells apart."""

from nirscene.pipeline.errors import NirsceneError


class MissingError(NirsceneError, LookupError):
    """No such recogniser, class, pair or model."""


class ConflictError(NirsceneError):
    """The name is taken, or something under way must end first."""


class DiskFullError(NirsceneError):
    """Too little space is left to keep more pictures."""


class DuplicateError(ConflictError):
    """That very picture is already an example."""
