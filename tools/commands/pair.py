"""`foveate pair`: pair a fixed camera with a head, so that it can cue the head."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from foveate.errors import FoveateError, UsageError
from foveate.tools.options import Json, print_json

if TYPE_CHECKING:
    from foveate.control.cueing.walk import Walk

app = typer.Typer()

_PROGRESS_S = 5.0


@app.command()
def pair(
    fixed: Annotated[str, typer.Argument(help="The fixed camera.")],
    camera: Annotated[str, typer.Option(help="The camera with the head, if there are several.")] = "",
    zone: Annotated[
        list[str] | None, typer.Option(help="A zone of the fixed camera that cues. Repeat it for more.")
    ] = None,
    seconds: Annotated[
        float, typer.Option(min=5, max=600, help="How long to watch. Ctrl-C ends it early.")
    ] = 60,
    show: Annotated[bool, typer.Option("--show", help="Only show how good the stored pairing is.")] = False,
    as_json: Json = False,
) -> None:
    """Pair a fixed camera with a head while one person walks about, and have it cue the head from then on.

    The daemon must be running. Step in front of the head so that it follows you, and walk near and far, left
    and right, wherever the fixed camera sees you down to the feet.
    """
    import msgspec

    from foveate.bus.client import ask
    from foveate.bus.requests import Adjust, Pair, Status

    status = ask(Status())
    camera = _head_of(status["config"]["cameras"], fixed, camera, zone or [])
    result = None
    if not show:
        walk = _watch(fixed, camera, seconds)
        try:
            result = ask(Pair(camera=camera, fixed=fixed, pairing=msgspec.to_builtins(walk.fit())))
        except UsageError as error:
            crowded = f" {walk.crowded} steps were left out, as several people walked." * bool(walk.crowded)
            raise FoveateError(f"{error}{crowded} Nothing was changed.") from None
        cues = {cue["camera"]: cue for cue in status["config"]["cameras"][camera]["control"]["cues"]}
        if zone or fixed not in cues:
            cues[fixed] = {"camera": fixed, "zones": zone or []}
            ask(Adjust(settings={f"cameras.{camera}.control.cues": list(cues.values())}))
    quality = (result or ask(Pair(camera=camera, fixed=fixed)))["quality"]
    if as_json:
        print_json(quality)
        return
    apart = "" if quality["apart_m"] is None else f", about {quality['apart_m']:g} m from the head"
    print(
        f"Camera {fixed} is paired with {camera} to within {quality['error_deg']:.1f}°, "
        f"by {quality['points']} points across {quality['coverage']:.0%} of its picture. "
        f"It sees about {quality['view_deg']}°{apart}."
    )


def _head_of(cameras: dict[str, Any], fixed: str, camera: str, zones: list[str]) -> str:
    """The camera that is meant. Mistakes are refused here, before anyone has walked."""
    from foveate.config.model import Camera

    still = [name for name, table in cameras.items() if Camera(source="", ptz=table["ptz"]).fixed]
    heads = [name for name in cameras if name not in still]
    if not (still and heads):
        raise UsageError("pairing needs a fixed camera and a camera with a head in one daemon.")
    if fixed not in still:
        raise UsageError(f"there is no fixed camera {fixed[:40]!r}. Name one of {', '.join(still)}.")
    if (camera := camera or (heads[0] if len(heads) == 1 else "")) not in heads:
        raise UsageError(f"name the head with --camera: one of {', '.join(heads)}.")
    known = [each["name"] for each in cameras[fixed]["zones"] if each["kind"] != "exclude"]
    for name in (name for name in zones if name not in known):
        raise UsageError(f"camera {fixed} has no zone {name[:80]!r}. Its zones are {known}.")
    return camera


def _watch(fixed: str, camera: str, seconds: float) -> "Walk":
    import time
    from contextlib import suppress

    from foveate.bus.client import subscribe
    from foveate.bus.messages import Pose, Tracks
    from foveate.control.cueing.walk import Walk

    walk, began, reported = Walk(), time.monotonic(), 0.0
    typer.echo(f"Let {camera} follow you, and walk about in view of {fixed} for {seconds:g} s.", err=True)
    with suppress(KeyboardInterrupt, TimeoutError):
        for message in subscribe("track", "pose", timeout_s=_PROGRESS_S):
            if isinstance(message, Tracks) and message.sender in (fixed, camera):
                (walk.add_fixed if message.sender == fixed else walk.add_head)(message)
            elif isinstance(message, Pose) and message.sender == camera:
                if not message.measured:
                    raise FoveateError(f"the head of camera {camera} does not report where it points.")
                walk.add_pose(message)
            if (elapsed := time.monotonic() - began) > seconds:
                break
            if elapsed > reported + _PROGRESS_S:
                reported = elapsed
                typer.echo(f"{elapsed:3.0f} s: {len(walk.matches)} points", err=True)
    return walk
