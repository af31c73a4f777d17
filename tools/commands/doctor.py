"""`foveate doctor`: what would keep the daemon from working, and how to fix it."""

import json
import os
import shutil
import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from foveate.tools.setup.checks.finding import Finding

app = typer.Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": None}
_STATE_COLUMNS, _NAME_COLUMNS = 9, 18


@app.command()
def doctor(
    config: Annotated[
        Path | None, typer.Argument(help="The config. Without one: ./foveate.toml, or else the service's.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="In place of a config: a video file, /dev/video0 or rtsp://host/path.")
    ] = None,
    ptz: Annotated[
        str | None,
        typer.Option(help="In place of a config: the head, such as /dev/ttyUSB0, or a host to search."),
    ] = None,
    move: Annotated[
        bool,
        typer.Option(
            "--move", help="Try each head for half a minute: directions, Stop, position, zoom and presets."
        ),
    ] = False,
    spare_preset: Annotated[
        int | None,
        typer.Option(min=0, max=255, help="A preset that --move may overwrite. No other is stored."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(
            help="Write the findings and the head's bytes here, for a bug report. It holds no password."
        ),
    ] = None,
    retry_login: Annotated[
        bool, typer.Option("--retry-login", help="Try at once a login that a camera has lately refused.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check the config, video, head, permissions, shared memory, model and calibration.

    Each finding says how to fix it. A serial head that does not answer is looked for at other baud rates
    and addresses, and a network head with other protocols and ports. Nothing is moved without --move, and
    what a running daemon holds is judged by what the daemon says.
    The exit status is 0 if nothing failed, 2 if the config did, and otherwise 1.
    """
    from foveate import logins
    from foveate.tools.setup.doctor import Doctor
    from foveate.tools.setup.report import check_replaceable, write_report

    if report:
        report = Path(os.path.expanduser(report))  # noqa: PTH111 (Path's own raises for an unknown user)
        check_replaceable(report)
    if retry_login:
        logins.forget_refusals()
    checker, findings = Doctor(config, source, ptz, move, spare_preset), []
    if move and not as_json:
        typer.echo("Each head will turn a little, and zoom, for half a minute. Ctrl-C stops it.\n")
    for finding in checker.findings():
        findings.append(finding)
        if not as_json:
            _show(finding)
    failed = [finding.check for finding in findings if finding.state == "failed"]
    if as_json:
        typer.echo(json.dumps({"ok": not failed, "checks": [f._asdict() for f in findings]}, indent=2))
    else:
        counts: Counter[str] = Counter(finding.state for finding in findings)
        totals = ", ".join(
            f"{counts[state]} {state}{'s' * (state == 'warning' and counts[state] > 1)}"
            for state in _COLOURS
            if counts[state]
        )
        typer.echo(
            f"\n{totals}. {'Fix what failed, and run this again.' if failed else checker.next_step}".rstrip()
        )
    if report:
        write_report(report, findings, checker.transcripts)
        typer.echo(f"Wrote {report}. It names your hosts and devices, and holds no password.", err=as_json)
    raise typer.Exit(2 if "config" in failed else 1 if failed else 0)


def _show(finding: "Finding") -> None:
    from foveate.tools.setup.config_template import printable

    name = f"{finding.camera}: {finding.check}" if finding.camera else finding.check
    indent, lines = _STATE_COLUMNS + _NAME_COLUMNS + 1, [printable(finding.message)]
    if sys.stdout.isatty():
        width = max(40, shutil.get_terminal_size().columns - indent)
        lines = textwrap.wrap(lines[0], width, break_long_words=False, break_on_hyphens=False)
    state = typer.style(finding.state.ljust(_STATE_COLUMNS), _COLOURS[finding.state])
    typer.echo(f"{state}{name:{_NAME_COLUMNS}} " + f"\n{' ' * indent}".join(lines))
