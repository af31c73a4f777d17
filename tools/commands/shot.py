"""`foveate shot`: the named shots of a running daemon's camera."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from foveate.tools.options import CameraName, Json, print_json

if TYPE_CHECKING:
    from foveate.bus.requests import Request

app = typer.Typer()
group = typer.Typer(help="Name shots and presets, list them, and go to them.", no_args_is_help=True)
app.add_typer(group, name="shot")


def _name(typed: str) -> str:
    from foveate.control.shots import clean_name

    try:
        return clean_name(typed)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


_Name = Annotated[
    str, typer.Argument(callback=_name, help="Any text of up to 64 characters. Letter case does not count.")
]


def _ask(request: "Request") -> Any:
    from foveate.bus.client import ask

    result: Any = ask(request)
    for name in result["missing"] if result else ():
        typer.echo(f"The patrol skips {name!r}, which is no stored shot. See `foveate patrol`.", err=True)
    return result


@group.command("list")
def list_shots(camera: CameraName = "", as_json: Json = False) -> None:
    """List the shots, in the order in which they were stored."""
    from foveate.bus.requests import Shots
    from foveate.tools.status_view import aligned

    shots = _ask(Shots(camera=camera))["shots"]
    if as_json:
        print_json(shots)
    elif shots:
        forms = {"pan": "{:.1f}°", "tilt": "{:.1f}°", "zoom": "{:.1f}×", "preset": "{}", "name": "{}"}
        rows = [
            tuple("-" if shot[key] is None else form.format(shot[key]) for key, form in forms.items())
            for shot in shots
        ]
        print(*aligned([tuple(map(str.upper, forms)), *rows]), sep="\n")
    else:
        print("There are no shots yet. Steer the head, and run `foveate shot store NAME`.")


@group.command()
def store(
    name: _Name,
    preset: Annotated[
        int | None, typer.Option(min=0, max=255, help="Name this preset of the head, which stays as it is.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a shot of that name.")] = False,
    camera: CameraName = "",
) -> None:
    """Store the present pan, tilt and zoom under a name."""
    from foveate.bus.requests import StoreShot

    _ask(StoreShot(camera=camera, name=name, preset=preset, replace=replace))


@group.command()
def go(name: _Name, camera: CameraName = "") -> None:
    """Go to a shot, as with any move by hand. `foveate pause`, once it is there, keeps it."""
    from foveate.bus.requests import Recall

    _ask(Recall(camera=camera, name=name))


@group.command()
def rename(name: _Name, to: _Name, camera: CameraName = "") -> None:
    """Give a shot another name."""
    from foveate.bus.requests import RenameShot

    _ask(RenameShot(camera=camera, name=name, to=to))


@group.command()
def delete(name: _Name, camera: CameraName = "") -> None:
    """Forget a shot. A preset that it named stays in the head."""
    from foveate.bus.requests import DeleteShot

    _ask(DeleteShot(camera=camera, name=name))
