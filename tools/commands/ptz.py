"""`foveate ptz`: steer the head by hand."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foveate.errors import FoveateError, UsageError

if TYPE_CHECKING:
    from foveate.bus.requests import ControlRequest
    from foveate.ptz.address import PtzAddress

app = typer.Typer()
group = typer.Typer(
    help="Steer by hand. Following gives way at once, and resumes a while after your last move.",
    no_args_is_help=True,
)
app.add_typer(group, name="ptz")

_Camera = Annotated[str, typer.Option(help="Which camera, if there are several.")]


def _ask(request: "ControlRequest") -> None:
    import msgspec

    from foveate.bus.client import ask

    try:
        msgspec.convert(msgspec.to_builtins(request), type(request))
    except msgspec.ValidationError as error:
        raise UsageError(str(error).replace("`$.", "`--")) from None
    ask(request)


@group.command()
def move(
    pan: Annotated[float, typer.Option(min=-1, max=1, help="Share of the top speed, positive right.")] = 0,
    tilt: Annotated[float, typer.Option(min=-1, max=1, help="Positive up.")] = 0,
    zoom: Annotated[float, typer.Option(min=-1, max=1, help="Positive in.")] = 0,
    seconds: Annotated[float, typer.Option(min=0.01, max=10, help="It ends then, unless renewed.")] = 0.5,
    camera: _Camera = "",
) -> None:
    """Turn or zoom for a moment."""
    from foveate.bus.requests import Move

    if not (pan or tilt or zoom):
        raise UsageError("give --pan, --tilt or --zoom, such as `--pan -0.3`")
    _ask(Move(camera=camera, pan=pan, tilt=tilt, zoom=zoom, seconds=seconds))


@group.command()
def goto(
    pan: Annotated[float | None, typer.Option(help="Degrees, positive right.")] = None,
    tilt: Annotated[float | None, typer.Option(help="Degrees, positive up.")] = None,
    zoom: Annotated[float | None, typer.Option(help="Magnification: 1 is wide.")] = None,
    camera: _Camera = "",
) -> None:
    """Go to a pose. What you leave out stays as it is."""
    from foveate.bus.requests import Goto

    if pan is None and tilt is None and zoom is None:
        raise UsageError("give --pan, --tilt or --zoom, such as `--pan -20 --zoom 2`")
    _ask(Goto(camera=camera, pan=pan, tilt=tilt, zoom=zoom))


@group.command()
def preset(
    number: Annotated[int, typer.Argument(min=0, max=255, help="One of the head's own presets.")],
    store: Annotated[bool, typer.Option("--store", help="Store the present pose in it.")] = False,
    camera: _Camera = "",
) -> None:
    """Go to a preset, or store one."""
    from foveate.bus.requests import Preset

    _ask(Preset(camera=camera, number=number, store=store))


@group.command()
def home(camera: _Camera = "") -> None:
    """Go to the home pose."""
    from foveate.bus.requests import Home

    _ask(Home(camera=camera))


@group.command()
def stop(
    camera: Annotated[str, typer.Option(help="Only this camera. Otherwise all are stopped.")] = "",
    config: Annotated[
        Path | None, typer.Option(help="With no daemon: stop the heads of this config.", show_default=False)
    ] = None,
    ptz: Annotated[
        str | None, typer.Option(metavar="URL", help="Stop the head at this address directly.")
    ] = None,
    after_crash: Annotated[
        bool,
        typer.Option(
            "--after-crash", help="Stop whichever heads a crashed daemon left, if any. For systemd."
        ),
    ] = False,
) -> None:
    """Stop pan, tilt and zoom now. With --config or --ptz, or after a crash, no daemon is needed."""
    from foveate import paths
    from foveate.bus.client import NoDaemonError
    from foveate.bus.requests import STOP_UNCONFIRMED
    from foveate.daemon.active_heads_file import load_by_camera
    from foveate.ptz.address import parse_ptz

    if after_crash:
        if config or camera or ptz is not None:
            raise UsageError("--after-crash finds the heads by itself: leave out the other options")
        _stop_directly(load_by_camera(paths.runtime_dir(), strict=True))
        return
    if ptz is not None:
        if config or camera:
            raise UsageError("--ptz names the head by itself: leave out --config and --camera")
        _stop_directly({"main": head} if (head := parse_ptz(ptz)) else {})
        return
    try:
        stopped = _stop_through_daemon(camera)
    except FoveateError as error:
        if STOP_UNCONFIRMED in str(error) and config is None:  # Control goes on sending Stop by itself.
            raise
        left = {
            name: head
            for name, head in load_by_camera(paths.running_daemon_dir()).items()
            if camera in ("", name)
        }
        if not (left or config):
            if isinstance(error, NoDaemonError):
                raise FoveateError(
                    "no daemon is running, so name the head: `foveate ptz stop --config FILE` or `--ptz URL`."
                ) from None
            raise
        # These come first, since the config may have been spoilt. If one fails, the config has its turn.
        try:
            _stop_directly(left)
            stopped = [str(head) for head in left.values()]
        except FoveateError:
            if config is None:
                raise
            stopped = []
    if config is not None:
        _stop_directly(
            {name: head for name, head in _heads_of(config, camera).items() if str(head) not in stopped}
        )


def _stop_through_daemon(camera: str) -> list[str]:
    """Returns the addresses of the heads that the daemon stopped. No head waits for another's answer."""
    from concurrent.futures import ThreadPoolExecutor

    from foveate.bus.client import ask
    from foveate.bus.requests import ANSWER_S, STOP_UNCONFIRMED, Status, Stop

    status = ask(Status(), timeout_s=1)
    heads = {each["name"]: each["ptz"] for each in status["cameras"] if each["ptz"] != "none"}
    names = [camera] if camera else list(heads)
    with ThreadPoolExecutor(len(names) or 1) as pool:
        stops = {name: pool.submit(partial(ask, Stop(camera=name), timeout_s=ANSWER_S)) for name in names}
    failures = {name: error for name, stop in stops.items() if (error := stop.exception())}
    for error in failures.values():
        if STOP_UNCONFIRMED not in str(error):
            raise error
    for fault in [] if camera else status["faults"]:
        verb, _, address = fault["cause"].partition(" ")
        if verb == "stop" and address not in heads.values():  # A reload has dropped this head.
            failures.setdefault(fault["sender"], FoveateError(f"{STOP_UNCONFIRMED}: {address}."))
    if failures:
        raise FoveateError(" ".join(f"camera {name}: {error}" for name, error in failures.items()))
    return list(heads.values())


def _heads_of(path: Path, camera: str) -> dict[str, "PtzAddress"]:
    from foveate.config import load

    config = load(path)
    only = camera and config.camera_name(camera)
    return {name: head for name, head in config.heads().items() if name == (only or name)}


def _stop_directly(heads: dict[str, "PtzAddress"]) -> None:
    from foveate.ptz.connect import check_reachable
    from foveate.ptz.emergency_stop import stop_heads

    if heads and not stop_heads(heads):
        for head in heads.values():
            check_reachable(head)
        raise FoveateError(f"not every head confirmed the stop: {', '.join(map(str, heads.values()))}.")
