"""`foveate bus`: watch and record the bus, and work out from a recording what happened."""

import typer

from foveate.tools.commands.bus import live, recorded

app = typer.Typer(
    name="bus", help="Watch and record the bus, and find out what happened.", no_args_is_help=True
)
app.add_typer(live.app)
app.add_typer(recorded.app)
