"""`foveate pause` and `foveate resume`: whether the running daemon steers the head."""

from typing import Annotated

import typer

app = typer.Typer()

_Camera = Annotated[str, typer.Option(help="Which camera, if there are several.")]


@app.command()
def pause(camera: _Camera = "") -> None:
    """Stop the head and leave it alone until `resume`. Tracks are still published, and `ptz` still works."""
    from foveate.bus.client import ask
    from foveate.bus.requests import Pause

    ask(Pause(camera=camera))
    print("Paused. `foveate resume` follows again.")


@app.command()
def resume(camera: _Camera = "") -> None:
    """Follow again, after a pause or a move by hand."""
    from foveate.bus.client import ask
    from foveate.bus.requests import Resume

    ask(Resume(camera=camera))
    print("Following.")
