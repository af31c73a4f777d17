"""The `bus` commands for a recording or the black box."""

import json
import math
import shlex
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from foveate.errors import FoveateError, UsageError
from foveate.tools.commands.bus.options import Around, Camera, Force, Since, Source, TopicOption, Until
from foveate.tools.options import Json, print_json

app = typer.Typer()


@app.command()
def info(file: Source = None, as_json: Json = False) -> None:
    """Say what a recording holds, and whether it is whole."""
    from foveate.tools.postmortem import info, source

    with source.open_excerpt(file) as excerpt:
        if not excerpt.recording.is_black_box:  # Its index does not show damage to the rest.
            excerpt.recording.check()
        facts = info.facts(excerpt.recording)
        typer.echo(json.dumps(facts, indent=2) if as_json else info.describe(facts))


@app.command()
def export(
    file: Source = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A .mcap, .jsonl, .csv or .mp4. Otherwise it prints.")
    ] = None,
    form: Annotated[
        Literal["mcap", "foxglove", "jsonl", "csv"] | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="foxglove is MCAP with JSON; csv has the tracks, or what --topic names.",
        ),
    ] = None,
    topic: TopicOption = None,
    since: Since = None,
    until: Until = None,
    around: Around = None,
    no_video: Annotated[bool, typer.Option("--no-video", help="Leave out the pictures.")] = False,
    force: Force = False,
) -> None:
    """Cut a time range out of a recording or the black box."""
    from foveate.tools.bus.topics import prefixes, without
    from foveate.tools.postmortem import export, output, source

    out = None if out == Path("-") else out
    (write, unit), wanted = export.WRITERS[export.format_for(out, form)], prefixes(topic)
    if no_video:
        wanted = without("picture", wanted)
    with source.open_excerpt(file, wanted, since, until, around) as part:
        if out is None:
            with output.standard_output() as stream:
                write(part, stream)
            return
        output.check_free(out, force, part.paths)
        with output.atomic_output(out) as stream:
            count = write(part, stream)
        typer.echo(f"Wrote {count} {unit} of {part.recording.path} to {out}.")


@app.command()
def play(
    file: Source = None,
    rate: Annotated[float, typer.Option(min=0, help="Times the recorded speed. 0 is as fast as it can.")] = 1,
    topic: TopicOption = None,
    since: Since = None,
    until: Until = None,
    around: Around = None,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long to await a subscriber.")
    ] = 2,
    runtime_dir: Annotated[
        Path | None, typer.Option(help="Where to put bus.sock. A running daemon's folder is refused.")
    ] = None,
) -> None:
    """Publish a recording again for subscribers, in a runtime folder of its own. No head moves."""
    from foveate.tools.bus.listening import until_stopped
    from foveate.tools.bus.topics import prefixes
    from foveate.tools.postmortem import play, source

    if math.isnan(rate):
        raise UsageError("--rate must be a number.")
    folder = runtime_dir.absolute() if runtime_dir else play.playback_folder()
    with (
        source.open_excerpt(file, prefixes(topic), since, until, around) as (recording, selection),
        closing(play.Player(folder)) as player,
        until_stopped(None) as deadline,
    ):
        typer.echo(f"Playing to subscribers with FOVEATE_RUNTIME_DIR={shlex.quote(str(folder))}", err=True)
        player.await_subscriber(wait, deadline)
        player.play(recording.read(selection), rate, deadline)
        while loop and deadline and player.played:
            player.play(recording.read(selection), rate, deadline)
        typer.echo(f"Played {player.played} messages.")
        if player.subscriber_timed_out:
            typer.echo("foveate: a subscriber stopped taking messages, and missed some.", err=True)


@app.command()
def replay(
    file: Source = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a control setting. May be repeated."),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="Take the control settings from this config.")] = None,
    camera: Camera = None,
    since: Since = None,
    until: Until = None,
    around: Around = None,
    as_json: Json = False,
) -> None:
    """Run today's controller on the recorded inputs. Exit 0 if its commands are identical, 1 if not."""
    from foveate.tools.postmortem import replay, source
    from foveate.tools.postmortem.changes import Changes

    changed = Changes(changes or (), config)
    with source.open_excerpt(file, ("",), since, until, around) as excerpt:
        topics = tuple(f"{kind}/{camera}/" if camera else f"{kind}/" for kind in replay.KINDS)
        results = replay.replay(excerpt.only(topics), changed)
        different = any(result.difference for result in results)
        if not different and not any(result.steps for result in results):
            raise FoveateError(
                f"there is nothing to replay{f' for camera {camera!r}' if camera else ''} in "
                f"{excerpt.recording.path}. It takes a camera with a head, the topics "
                f"{', '.join(replay.KINDS)}, and over 10 s of them."
            )
        if as_json:
            print_json({"identical": not different, "cameras": results, "flaws": excerpt.flaws()})
        else:
            typer.echo("\n".join(map(replay.describe, results)))
    sys.exit(int(different))


@app.command()
def report(
    file: Source = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="The HTML file. Otherwise it is named after the recording."),
    ] = None,
    camera: Camera = None,
    since: Since = None,
    until: Until = None,
    around: Around = None,
    force: Force = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the incidents as JSON too.")] = False,
) -> None:
    """Write one HTML page: the incidents, what led up to each, and plots."""
    from foveate.tools.postmortem import output, source
    from foveate.tools.postmortem.report import listing, page
    from foveate.tools.postmortem.report.scan import scan_recording

    with source.open_excerpt(file, ("",), since, until, around) as excerpt:
        out = out or listing.default_name(excerpt)
        output.check_free(out, force, excerpt.paths)
        findings = scan_recording(excerpt, camera)
        with output.atomic_output(out) as stream:
            stream.write(page.render(findings, excerpt).encode(errors="replace"))
        typer.echo(listing.as_json(findings, excerpt, out) if as_json else listing.as_text(findings, out))
