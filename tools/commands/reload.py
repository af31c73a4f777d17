"""`foveate reload`: have the running daemon read its config again."""

import typer

app = typer.Typer()


@app.command()
def reload() -> None:
    """Apply the edited config. Only workers that cannot apply a change as they run are restarted.

    An invalid config is refused with the reason, and the daemon goes on as it was.
    """
    from foveate.bus.client import ask
    from foveate.bus.requests import Reload

    changed = ask(Reload())
    typer.echo(f"Reloaded. Changed: {', '.join(changed) or 'nothing'}.")
