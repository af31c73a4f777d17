"""`foveate demo`: the real daemon on a simulated room and head."""

from pathlib import Path
from typing import Annotated

import typer

from foveate.tools.options import ConsolePort, NoConsole, Seconds, with_console

app = typer.Typer()


@app.command()
def demo(
    seconds: Seconds = None,
    no_console: NoConsole = False,
    console_port: ConsolePort = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other people and other paths.")] = 0,
    room: Annotated[
        Path | None, typer.Option(help="A panorama or a video to stand in for the drawn room.")
    ] = None,
    delay_ms: Annotated[float, typer.Option(help="How late the simulated video arrives.")] = 100,
    paper: Annotated[
        bool, typer.Option("--paper", help="Run Comaniciu and Ramesh's system: colour alone, with zoom.")
    ] = False,
) -> None:
    """Watch the real daemon follow a person in a simulated room. It needs no camera."""
    from foveate.sim.live import Setup
    from foveate.tools.demo import paper_system, run_demo

    setup = Setup(seed=seed, room=str(room.expanduser()) if room else None, video_delay_s=delay_ms / 1000)
    run_demo(
        setup,
        seconds,
        lambda config: with_console(paper_system(config) if paper else config, no_console, console_port),
    )
