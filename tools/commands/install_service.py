"""`foveate install-service`: set the daemon up under systemd."""

import os
from pathlib import Path
from typing import Annotated

import typer

from foveate.errors import FoveateError, UsageError

app = typer.Typer()


@app.command()
def install_service(
    config: Annotated[
        Path | None, typer.Argument(help="The config to install. Without one, an example is written.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before going ahead.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be done.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that differ.")] = False,
    root: Annotated[Path, typer.Option(help="Only write the files, below this folder.")] = Path("/"),
) -> None:
    """Install the systemd unit, its user and groups, a config with its files, and the models."""
    from foveate.daemon.sd_notify import systemd_module
    from foveate.tools import installer

    try:
        steps = installer.steps(root.resolve(), config, overwrite=overwrite)
        typer.echo("This will:\n" + "\n".join(f"  {step.text}" for step in steps))
        if root.resolve() == Path("/"):
            try:
                systemd_module("daemon")
            except UsageError as error:
                if not dry_run:
                    raise
                typer.echo(f"Before that: {error}")
        if dry_run:
            return
        if not yes:
            typer.confirm("Go ahead?", abort=True)
        os.umask(0o022)  # Whatever root's is, the service must be able to enter the folders.
        for step in steps:
            if step.action:
                step.action()
    except OSError as error:
        raise FoveateError(f"{error.filename}: {error.strerror}. This needs root, and systemd.") from None
    typer.echo(
        f"Done. Check /{installer.CONFIG}, then:\n"
        "  sudo systemctl enable --now foveate\n"
        "  sudo usermod -aG foveate,foveate-control $USER   # to watch and to steer, after logging in again"
    )
