"""The options that `run` and `demo` share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from foveate.config import Config

Seconds = Annotated[float | None, typer.Option(min=0, help="Stop this long after it is ready.")]
NoConsole = Annotated[bool, typer.Option("--no-console", help="Do not serve the web console.")]
ConsolePort = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="The console's port, in place of 8470. 0 takes a free one."),
]


def with_console(config: "Config", no_console: bool, port: int | None) -> "Config":
    from msgspec.structs import replace

    from foveate.daemon.sd_notify import under_systemd

    console = replace(
        config.console,
        enabled=config.console.enabled and not no_console,
        port=config.console.port if port is None else port,
        # Any user of the box can reach loopback, and the service admits only its groups.
        token_required=config.console.token_required or under_systemd(),
    )
    return replace(config, console=console)
