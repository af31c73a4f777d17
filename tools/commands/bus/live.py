"""The `bus` commands for a running daemon."""

import json
import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from foveate.errors import FoveateError, UsageError
from foveate.tools.commands.bus.options import Force, Seconds, TopicOption, Topics, Wait
from foveate.tools.options import Json

app = typer.Typer()

_WAIT_S = 2.0


@app.command("list")
def list_topics(
    seconds: Annotated[float, typer.Option(min=0.1, help="How long to listen.")] = 2.0,
    as_json: Json = False,
    wait: Wait = _WAIT_S,
) -> None:
    """List the topics that are being published."""
    from foveate.recording.format import RECORDED_KINDS, kind_of
    from foveate.tools.bus import listening
    from foveate.tools.bus.format import printable
    from foveate.tools.status_view import aligned

    folder = listening.await_daemon(wait)
    with listening.until_stopped(seconds) as deadline:
        counts = Counter(topic for batch in listening.batches(folder, ("",), deadline) for topic, _ in batch)
    if as_json:
        typer.echo(json.dumps({"seconds": seconds, "topics": dict(sorted(counts.items()))}, indent=2))
        return
    about = {kind: (schema.__doc__ or "").partition(".")[0] for kind, schema in RECORDED_KINDS.items()}
    rows = [
        (printable(t), f"{n / seconds:.1f}/s", about.get(kind_of(t), "")) for t, n in sorted(counts.items())
    ]
    typer.echo("\n".join(aligned([("TOPIC", "RATE", "CARRIES"), *rows])))
    if silent := [kind for kind in about if kind not in {"picture", *map(kind_of, counts)}]:
        typer.echo(f"\nSilent during these {seconds:g} s: {', '.join(silent)}")


@app.command()
def echo(
    topics: Topics = None,
    count: Annotated[int | None, typer.Option("--count", "-n", min=1, help="Stop after this many.")] = None,
    seconds: Seconds = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON each, for jq.")] = False,
    wait: Wait = _WAIT_S,
) -> None:
    """Print messages as they come, with the head's bytes put into words."""
    from foveate.tools.bus import listening
    from foveate.tools.bus.echo import echo
    from foveate.tools.bus.topics import prefixes

    wanted, folder = prefixes(topics), listening.await_daemon(wait)
    with listening.until_stopped(seconds) as deadline:
        printed = echo(listening.batches(folder, wanted, deadline), count, as_json)
    if count and seconds is not None and printed < count:
        raise FoveateError(f"only {printed} of {count} messages came within {seconds:g} s.")


@app.command()
def hz(
    topics: Topics = None,
    every: Annotated[float, typer.Option(min=0.1, max=600, help="Seconds between readings.")] = 1.0,
    seconds: Seconds = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON per reading.")] = False,
    wait: Wait = _WAIT_S,
) -> None:
    """Measure each topic's rate, bandwidth, missed messages, longest wait and age."""
    from foveate.tools.bus import listening, rates
    from foveate.tools.bus.topics import prefixes

    wanted, folder = prefixes(topics), listening.await_daemon(wait)
    read_ns = time.monotonic_ns()
    meter, shown = rates.RateMeter(wanted, read_ns), False

    def show(now_ns: int) -> None:
        readings = meter.read(now_ns)
        typer.echo(json.dumps({"topics": readings}) if as_json else rates.table(readings) + "\n")

    with listening.until_stopped(seconds) as deadline:
        for batch in listening.batches(folder, wanted, deadline):
            now_ns = time.monotonic_ns()
            for topic, data in batch:
                meter.add(topic, data, now_ns)
            if now_ns - read_ns >= every * 1e9:
                show(now_ns)
                read_ns, shown = now_ns, True
    if not shown or time.monotonic_ns() - read_ns >= every * 1e9 / 2:
        show(time.monotonic_ns())


@app.command()
def record(
    file: Annotated[Path, typer.Argument(help="The MCAP file to write.")],
    topic: TopicOption = None,
    seconds: Seconds = None,
    video: Annotated[bool, typer.Option("--video", help="Record the pictures too.")] = False,
    video_fps: Annotated[float, typer.Option(min=0.01, max=240, help="The most pictures a second.")] = 60,
    video_width: Annotated[int, typer.Option(min=32, max=7680, help="Scale wider pictures down.")] = 1280,
    force: Force = False,
    wait: Wait = 10.0,
) -> None:
    """Record the bus to a file, with the daemon's config and calibration."""
    from foveate.recording.settings import RecordingSettings
    from foveate.tools.bus import listening
    from foveate.tools.bus.record import record
    from foveate.tools.bus.topics import prefixes
    from foveate.tools.postmortem.output import check_free

    wanted = prefixes(topic)
    check_free(file, force)
    folder = listening.await_daemon(wait)
    settings = RecordingSettings(video=video, video_fps=video_fps, video_width=video_width)
    with listening.until_stopped(seconds) as deadline:
        typer.echo(f"Recording to {file}" + (". Ctrl-C ends it." if seconds is None else ""), err=True)
        record(folder, file, "wb" if force else "xb", wanted, settings, deadline)


@app.command()
def keys(
    folder: Annotated[Path, typer.Argument(help="Where to put the key files.")] = Path(),
    subscriber: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Make a key for this subscriber. May be repeated."),
    ] = None,
) -> None:
    """Make the CURVE keys for publishing over TCP, and print the [publish] table that uses them.

    Keys that are already in the folder are kept, so run it again to add a subscriber.
    """
    from foveate.tools.bus import keys

    names = subscriber or ["subscriber"]
    if wrong := [name for name in names if not keys.NAME.fullmatch(name) or name == keys.DAEMON]:
        raise UsageError(f"a subscriber cannot be called {wrong[0]!r}. Use letters, digits, - and _.")
    typer.echo(keys.make(folder, names))
