"""The options that several `bus` commands share."""

from pathlib import Path
from typing import Annotated

import typer

_TOPICS = "A kind (track), a topic (track/main) or a camera (*/main). Without any, all."

Topics = Annotated[list[str] | None, typer.Argument(metavar="[TOPIC]...", help=_TOPICS, show_default=False)]
TopicOption = Annotated[list[str] | None, typer.Option("--topic", "-t", metavar="TOPIC", help=_TOPICS)]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Seconds = Annotated[float | None, typer.Option(min=0, help="Stop after this long. Otherwise at Ctrl-C.")]
Wait = Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for a daemon.")]

Source = Annotated[
    Path | None,
    typer.Argument(metavar="[FILE]", help="A recording, or a black box's folder. Without it, the daemon's."),
]
Since = Annotated[
    str | None,
    typer.Option(metavar="TIME", help='Such as "10 min ago", 14:02, "2026-05-30 14:02", or +30s into it.'),
]
Until = Annotated[str | None, typer.Option("--until", metavar="TIME", help="In the same forms as --since.")]
Around = Annotated[str | None, typer.Option(metavar="TIME", help="Two minutes to either side of this time.")]
Camera = Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera.")]
