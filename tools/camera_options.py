"""Naming the cameras to a command: a config file, or one source and its head."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foveate.errors import UsageError

if TYPE_CHECKING:
    from foveate.config import Config

Ptz = Annotated[
    str | None, typer.Option(help="With --source: the head, such as visca:///dev/ttyUSB0?baud=9600.")
]


def named_config(path: Path | None, source: str | None, ptz: str | None) -> "Config":
    from foveate.config import load, single_camera

    if path is not None and source is None and ptz is None:
        return load(path)
    if path is None and source is not None:
        return single_camera(source, ptz or "none")
    raise UsageError("give either a config file, or --source with --ptz if there is a head.")
