"""`foveate pause` and `foveate resume`: whether the running daemon steers the head."""

import typer

from foveate.tools.options import CameraName

app = typer.Typer()


@app.command()
def pause(camera: CameraName = "") -> None:
    """Stop the head and leave it alone until `resume`. Tracks are still published, and `ptz` still works."""
    from foveate.bus.client import ask
    from foveate.bus.requests import Pause

    ask(Pause(camera=camera))
    print("Paused. `foveate resume` follows again.")


@app.command()
def resume(camera: CameraName = "") -> None:
    """Follow again, after a pause or a move by hand."""
    from foveate.bus.client import ask
    from foveate.bus.requests import Resume

    ask(Resume(camera=camera))
    print("Following.")
