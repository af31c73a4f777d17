"""`foveate follow`: tell the running daemon whom to follow."""

import json
from typing import Annotated

import typer

from foveate.errors import UsageError
from foveate.tools.options import CameraName

app = typer.Typer()

_NOT_FOLLOWING = ("paused", "manual", "off_schedule", "offline", "fault")
"""The states in which a head stays where it is, whoever the target is."""


@app.command()
def follow(
    tracks: Annotated[
        list[int] | None,
        typer.Argument(metavar="[ID]...", min=1, max=2**53, help="The ids of tracks in view."),
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Follow whatever is in this box, in source pixels.")
    ] = None,
    auto: Annotated[bool, typer.Option("--auto", help="Drop the target and choose one by the rule.")] = False,
    camera: CameraName = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
) -> None:
    """Choose the target of the running daemon: a track by its id, several together, or anything in a box.

    The camera waits for whom you chose while they are hidden.
    Your choice overrides zones, but ends no pause. `foveate bus echo track` and the console show the ids.
    """
    from foveate.bus.client import ask
    from foveate.bus.requests import Follow, Status
    from foveate.tools.box_option import parse_box

    if bool(tracks) + (box is not None) + auto != 1:
        raise UsageError("give one of an ID, --box X,Y,W,H and --auto")
    answer = ask(
        Follow(
            camera=camera,
            tracks=tuple(tracks) if tracks else None,
            box=None if box is None else parse_box(box),
        )
    )
    if as_json:
        print(json.dumps(answer))
        return
    name, ids = answer["camera"], answer["targets"]
    named = f"track{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}"
    head = ask(Status())["heads"].get(name)
    if head and head["state"] in _NOT_FOLLOWING:
        doing = "will choose its own target" if auto else f"will follow {named}"
        advice = " Run `foveate resume`." if head["state"] == "paused" else ""
        print(f"Camera {name} {doing}, but not yet: {head['text'].rstrip('.')}.{advice}")
    else:
        print(f"Camera {name} {'chooses its own target' if auto else f'follows {named}'}.")
