"""The outcome of one check."""

from typing import Literal, NamedTuple

State = Literal["ok", "warning", "failed", "skipped"]
"""The daemon works in spite of a warning, only less well."""


class Finding(NamedTuple):
    check: str
    state: State
    message: str
    """What was found and, unless it is fine, how to fix it."""
    camera: str | None = None
