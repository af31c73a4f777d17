"""`foveate status`: how the running daemon is, or every machine of a site."""

import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from foveate.errors import FoveateError, UsageError

app = typer.Typer()

_WATCH_S = 1.0
_CLEAR_SCREEN = "\x1b[H\x1b[J"


@app.command()
def status(
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON; with --watch, a line each time.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date until Ctrl-C.")] = False,
    broker: Annotated[
        str | None,
        typer.Option(metavar="URL", help="List every machine of the site at this broker: mqtt://user@host."),
    ] = None,
    password_file: Annotated[Path | None, typer.Option(help="Holds the broker's password.")] = None,
    ca_file: Annotated[str | None, typer.Option(help="The authority of an mqtts:// broker.")] = None,
) -> None:
    """Show the running daemon's cameras and workers."""
    from foveate.bus.client import ask
    from foveate.bus.requests import Status
    from foveate.tools import status_view

    if broker is None and (password_file or ca_file):
        raise UsageError("--password-file and --ca-file go with --broker.")

    def text() -> str:
        report: Any = ask(Status()) if broker is None else _site(broker, password_file, ca_file)
        if as_json:
            return json.dumps(report, indent=None if watch else 2)
        return (status_view.describe if broker is None else status_view.describe_site)(report)

    shown = text()
    while True:
        typer.echo((_CLEAR_SCREEN if watch and not as_json else "") + shown)
        if not watch:
            return
        time.sleep(_WATCH_S)
        try:
            shown = text()
        except FoveateError as error:
            shown = json.dumps({"error": str(error)}) if as_json else str(error)


def _site(url: str, password_file: Path | None, ca_file: str | None) -> dict[str, object]:
    from foveate.config.file import read_secret
    from foveate.mqtt.fleet_status import list_boxes
    from foveate.mqtt.settings import parse_broker

    password = read_secret(password_file, "the password file") if password_file else None
    broker = parse_broker(url, None, password, ca_file)
    return {"broker": str(broker), "boxes": list_boxes(broker)}
