"""The `foveate` command: the table of commands, and how failures reach the user."""

import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from foveate import __version__
from foveate.errors import FoveateError
from foveate.tools import commands

app = typer.Typer(
    help="Detect and track people, and steer a pan/tilt/zoom camera to follow one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"foveate {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


for _module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{_module.name}").app)


def _hide_arguments() -> None:
    """Every user of the machine can read a command line, so one with a secret in a URL is overwritten."""
    if any("://" in argument for argument in sys.argv):
        from setproctitle import setproctitle

        from foveate.urls import redact

        if (shown := [redact(argument) for argument in sys.argv[1:]]) != sys.argv[1:]:
            setproctitle(" ".join(["foveate", *shown]))


def main() -> None:
    # Our matrices are tiny, and an idle BLAS thread pool costs memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _hide_arguments()
    try:
        app(prog_name="foveate")
    except FoveateError as error:
        print(f"foveate: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
