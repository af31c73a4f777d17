"""`foveate run`: the daemon."""

from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from foveate.tools.options import ConsolePort, NoConsole, Ptz, Seconds, named_config, with_console

app = typer.Typer()


@app.command()
def run(
    config: Annotated[Path | None, typer.Argument(help="A TOML file of one or more cameras.")] = None,
    source: Annotated[
        str | None, typer.Option(help="In place of a config: a video file, /dev/video0 or rtsp://host/path.")
    ] = None,
    ptz: Ptz = None,
    seconds: Seconds = None,
    loop: Annotated[bool, typer.Option("--loop", help="Play video files again and again.")] = False,
    no_console: NoConsole = False,
    console_port: ConsolePort = None,
    readers: Annotated[
        str | None, typer.Option(metavar="GROUP", help="Let this group read the bus and the frames.")
    ] = None,
    operators: Annotated[
        str | None, typer.Option(metavar="GROUP", help="Let this group send requests.")
    ] = None,
) -> None:
    """Run the daemon: track people, steer the camera, and publish on the bus.

    A video file plays at its own rate, and its end ends the run unless --loop is given.
    """
    from foveate.config import Config
    from foveate.daemon import logs, supervisor
    from foveate.daemon.sd_notify import under_systemd
    from foveate.tools.models.offer import can_offer, offer_models

    def load_config() -> Config:
        loaded = named_config(config, source, ptz)
        cameras = {name: replace(camera, loop=loop or camera.loop) for name, camera in loaded.cameras.items()}
        return with_console(replace(loaded, cameras=cameras), no_console, console_port)

    with logs.logging_to():
        if can_offer() and not under_systemd():
            first = load_config()
            offer_models(first.detection, *(camera.tracking for camera in first.cameras.values()))
        supervisor.run(load_config, seconds=seconds, readers=readers, operators=operators)
