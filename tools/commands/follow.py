"""`foveate follow`: tell the running daemon whom to follow."""

import json
from typing import Annotated

import typer

from foveate.errors import UsageError
from foveate.tools.options import CameraName

app = typer.Typer()


@app.command()
def follow(
    track: Annotated[
        int | None, typer.Argument(metavar="[ID]", min=1, max=2**53, help="The id of a track in view.")
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Follow whatever is in this box, in source pixels.")
    ] = None,
    auto: Annotated[bool, typer.Option("--auto", help="Drop the target and choose one by the rule.")] = False,
    camera: CameraName = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
) -> None:
    """Choose the target of the running daemon: a track by its id, or anything in a box.

    Your choice overrides zones. `foveate bus echo track` and the console show the ids.
    """
    from foveate.bus.client import ask
    from foveate.bus.requests import Follow
    from foveate.tools.box_option import parse_box

    if (track is not None) + (box is not None) + auto != 1:
        raise UsageError("give one of an ID, --box X,Y,W,H and --auto")
    answer = ask(Follow(camera=camera, track=track, box=None if box is None else parse_box(box)))
    if as_json:
        print(json.dumps(answer))
    else:
        doing = "chooses its own target" if auto else f"follows track {answer['target']}"
        print(f"Camera {answer['camera']} {doing}.")
