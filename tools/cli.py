"""The `foveate` command: the table of commands, and how failures reach the user."""

import os
import sys

import typer

from foveate.errors import FoveateError

app = typer.Typer(
    help="Detect and track faces, and steer a pan/tilt/zoom camera to follow one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _root() -> None:
    pass


def main() -> None:
    # Our matrices are tiny, and an idle BLAS thread pool costs memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="foveate")
    except FoveateError as error:
        print(f"foveate: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
