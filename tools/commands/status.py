"""`foveate status`: how the running daemon is."""

import json
import time
from typing import Annotated

import typer

app = typer.Typer()

_WATCH_S = 1.0
_CLEAR_SCREEN = "\x1b[H\x1b[J"


@app.command()
def status(
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON; with --watch, a line each time.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date until Ctrl-C.")] = False,
) -> None:
    """Show the running daemon's cameras and workers."""
    from foveate.bus.client import ask
    from foveate.bus.requests import Status
    from foveate.errors import FoveateError
    from foveate.tools.status_view import describe

    report = ask(Status())
    text = json.dumps(report, indent=None if watch else 2) if as_json else describe(report)
    while True:
        if watch and not as_json:
            typer.echo(_CLEAR_SCREEN, nl=False)
        typer.echo(text)
        if not watch:
            return
        time.sleep(_WATCH_S)
        try:
            report = ask(Status())
            text = json.dumps(report) if as_json else describe(report)
        except FoveateError as error:
            text = json.dumps({"error": str(error)}) if as_json else str(error)
