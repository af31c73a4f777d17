"""The options that several commands share, and what those options do."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from msgspec.structs import replace

from foveate.errors import UsageError

if TYPE_CHECKING:
    from foveate.config import Config

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
CameraName = Annotated[str, typer.Option(help="Which camera, if there are several.")]
Ptz = Annotated[
    str | None, typer.Option(help="With --source: the head, such as visca:///dev/ttyUSB0?baud=9600.")
]
Seconds = Annotated[float | None, typer.Option(min=0, help="Stop this long after it is ready.")]
NoConsole = Annotated[bool, typer.Option("--no-console", help="Do not serve the web console.")]
ConsolePort = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="The console's port, in place of 8470. 0 takes a free one."),
]


def named_config(path: Path | None, source: str | None, ptz: str | None) -> "Config":
    """The config in a file, or that of the one camera which --source and --ptz name."""
    from foveate.config import load, single_camera

    if path is not None and source is None and ptz is None:
        return load(path)
    if path is None and source is not None:
        return single_camera(source, ptz or "none")
    raise UsageError("give either a config file, or --source with --ptz if there is a head.")


def with_console(config: "Config", no_console: bool, port: int | None) -> "Config":
    from foveate.daemon.sd_notify import under_systemd

    console = replace(
        config.console,
        enabled=config.console.enabled and not no_console,
        port=config.console.port if port is None else port,
        # Any user of the machine can reach loopback, and the service admits only its groups.
        token_required=config.console.token_required or under_systemd(),
    )
    return replace(config, console=console)


def typed_value(text: str) -> object:
    """A setting's value as a config would have it, except that text needs no quotes."""
    import tomllib

    from foveate.config.validation import check_text

    check_text(text)
    try:
        value = tomllib.loads(f"value = {text}")["value"]
        return msgspec.msgpack.decode(msgspec.msgpack.encode(msgspec.to_builtins(value)))
    except (ValueError, OverflowError, RecursionError):
        return text.strip()


def print_json(value: object) -> None:
    typer.echo(msgspec.json.format(msgspec.json.encode(value)).decode())
