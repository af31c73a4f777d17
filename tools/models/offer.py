"""Offers, once and only at a terminal, to fetch the models that are missing."""

import os
from contextlib import suppress
from functools import partial

import typer

from foveate import paths
from foveate.atomic_write import replace_file
from foveate.errors import FoveateError
from foveate.tools.models import download
from foveate.vision.detectors.model_files import missing_models, what_is_missed
from foveate.vision.settings import DetectionSettings, TrackingSettings

_STDIN, _STDERR = 0, 2
_ASKED = "models-offered"
"""An empty file in the state folder."""


def offer_models(detection: DetectionSettings, *tracking: TrackingSettings) -> None:
    """Writes to standard error only, since standard output may be a table."""
    if not can_offer() or not (missing := missing_models(detection, *tracking)):
        return
    say = partial(typer.echo, err=True)
    say(what_is_missed(missing))
    size_mb = sum(model.size for model in missing) / 1e6
    # The prompt is not left to typer, which would write a part of it to standard output.
    say(f"Download {'them' if len(missing) > 1 else 'it'} now ({size_mb:.1f} MB)? [Y/n] ", nl=False)
    try:
        wanted = input().strip().lower() in ("", "y", "yes")
    except (EOFError, UnicodeError):
        wanted = False
    with suppress(FoveateError):  # The question then comes again.
        replace_file(paths.state_dir() / _ASKED, b"")
    if not wanted:
        say("You will not be asked again. `foveate model fetch` gets them at any time.")
    elif failed := download.install_each(missing, say):
        say(download.how_to_fix(failed))


def can_offer() -> bool:
    return (
        os.isatty(_STDIN)
        and os.isatty(_STDERR)
        and not download.is_offline()
        and not _in_background()
        and not os.path.lexists(paths.state_dir() / _ASKED)
    )


def _in_background() -> bool:
    """The shell would stop a background job that reads from its terminal."""
    try:
        return os.tcgetpgrp(_STDIN) != os.getpgrp()
    except OSError:  # It is not our controlling terminal, so no job control applies.
        return False
