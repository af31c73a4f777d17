"""`foveate init`: write a first config."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(
    config: Annotated[Path, typer.Argument(help="The file to write.")] = Path("foveate.toml"),
    source: Annotated[
        str | None, typer.Option(help="Use this and no other: /dev/video0, rtsp://host/path or a video file.")
    ] = None,
    ptz: Annotated[
        str | None,
        typer.Option(
            help="The head. A bare serial port, such as /dev/ttyS0, is searched for protocol, baud rate and"
            " address, and a bare host for its protocol. onvif://host, panasonic://host and canon://host"
            " need no --source."
        ),
    ] = None,
    username: Annotated[
        str | None,
        typer.Option(help="A network camera's user. The password is asked for, or read from standard input."),
    ] = None,
    clips: Annotated[
        bool | None,
        typer.Option(
            "--clips/--no-clips",
            help="Keep a picture and a clip of each visit. Without either, a terminal is asked, and a script"
            " gets none.",
            show_default=False,
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Write a short, commented config for the cameras and heads that are plugged in, and fetch the models.

    It asks V4L2 devices and USB serial adapters what they are, and moves nothing. It never searches the
    network: name a network camera with --source or --ptz. FOVEATE_OFFLINE=1 leaves the models out.
    """
    from foveate.tools.models import download
    from foveate.tools.models.inventory import is_ready
    from foveate.tools.setup import config_file
    from foveate.tools.setup.config_template import config_text, printable
    from foveate.tools.setup.discovery import Discovery
    from foveate.video.source import parse_source
    from foveate.vision.detectors.model_files import MODELS

    notes: list[str] = []

    def say(text: str) -> None:
        notes.append(printable(text))
        if not as_json:
            typer.echo(notes[-1])

    config = Path(os.path.expanduser(config))  # noqa: PTH111 (Path's own raises for an unknown user)
    config_file.check_free(config, overwrite)
    discovery = Discovery(say)
    templates = discovery.cameras(source, ptz, (username, _password(username)) if username else None)
    keep_clips = not as_json and _wants_clips() if clips is None else clips
    for template in templates:
        template.clips = keep_clips
    config_file.write(config, config_text(templates), overwrite)
    if failed := download.install_each([model for model in MODELS if not is_ready(model)], say):
        for line in download.how_to_fix(failed).splitlines():
            say(line)
    cameras = [
        {
            "name": template.name,
            "source": str(parse_source(template.source)),
            "ptz": str(template.head or "none"),
        }
        for template in templates
    ]
    if as_json:
        typer.echo(json.dumps({"path": str(config.absolute()), "cameras": cameras, "notes": notes}, indent=2))
        return
    name = printable(shlex.quote(str(config)))
    typer.echo("\n" * bool(notes) + f"Wrote {name}:")
    for camera in cameras:
        typer.echo("  {name}: {source}, head {ptz}".format_map(camera))
    if discovery.complete:
        typer.echo(f"Next: foveate doctor {name}")
    else:
        typer.echo(
            f"Next: set `source` in it, and run `foveate doctor {name}`.\n"
            "A network camera's is rtsp://host/path. `foveate demo` needs no camera."
        )


def _wants_clips() -> bool:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    return typer.confirm("Keep a picture and a video clip of everyone who comes into view?", default=False)


def _password(username: str) -> str:
    if sys.stdin.isatty():
        return str(typer.prompt(f"Password of {username}", "", hide_input=True, show_default=False, err=True))
    return os.fsdecode(sys.stdin.buffer.readline()).removeprefix("\ufeff").rstrip("\r\n")
