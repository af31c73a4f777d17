"""`foveate patrol`: show or change the tour of a running daemon's idle head."""

from typing import Annotated

import typer

from foveate.errors import UsageError
from foveate.tools.options import CameraName

app = typer.Typer()


@app.command()
def patrol(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[SHOT]...", help="The tour, in order.")
    ] = None,
    dwell: Annotated[float | None, typer.Option(help="Seconds at each shot.")] = None,
    hours: Annotated[str | None, typer.Option(help="Such as 'mon-fri 18:00-07:00', or always.")] = None,
    on: Annotated[bool | None, typer.Option("--on/--off", help="Off keeps the tour for later.")] = None,
    camera: CameraName = "",
) -> None:
    """Have an idle head tour named shots. Alone, it shows the tour.

    Changes act at once and outlast a restart, as those of `foveate adjust` do.
    """
    import msgspec

    from foveate.bus.client import ask
    from foveate.bus.requests import Adjust, Shots, Status
    from foveate.control.settings import ControlSettings
    from foveate.control.shots import name_key

    listed = ask(Shots(camera=camera))
    camera, stored = listed["camera"], {name_key(shot["name"]) for shot in listed["shots"]}
    for name in names or ():
        if name_key(name) not in stored:
            raise UsageError(f"there is no shot {name[:80]!r}. See `foveate shot list`.")
    on = True if names and on is None else on
    values = {"patrol": names or None, "dwell_s": dwell, "patrol_hours": hours, "patrol_enabled": on}
    changes = {f"cameras.{camera}.control.{key}": value for key, value in values.items() if value is not None}
    if changes:
        ask(Adjust(settings=changes))
    settings = msgspec.convert(ask(Status())["config"]["cameras"][camera]["control"], ControlSettings)
    if not settings.patrol:
        print("There is no patrol. Name its shots: `foveate patrol SHOT SHOT`.")
        return
    print(f"Patrol: {settings.patrol_hours or 'always'}" if settings.patrol_enabled else "Patrol: off")
    for name, dwell_s in settings.patrol_stops:
        print(f"{dwell_s:6g} s  {name!r}{'  (no such shot, so skipped)' * (name_key(name) not in stored)}")
