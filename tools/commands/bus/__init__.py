"""`foveate bus`: watch and record the bus, and work out from a recording what happened."""

import typer

from foveate.tools.commands.bus import live, recorded

_group = typer.Typer(help="Watch and record the bus, and find out what happened.", no_args_is_help=True)
_group.add_typer(live.app)
_group.add_typer(recorded.app)

app = typer.Typer()
app.add_typer(_group, name="bus")
