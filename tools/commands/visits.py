"""`foveate visits`: who came by."""

import sys
from typing import Annotated

import typer

from foveate.errors import UsageError

app = typer.Typer()


@app.command()
def visits(
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help='Such as 14:00, 2pm, "yesterday 14:00" or -2h.')
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="The same, or +2h from --since.")] = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera's.")] = None,
    zone: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only those who were in this zone.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a table for a spreadsheet.")] = False,
) -> None:
    """List the visits that overlap a range of local time, oldest first. The daemon need not run."""
    from foveate.tools.state_folder import state_dir_holding
    from foveate.tools.visits import listing
    from foveate.tools.visits.options import visit_filter
    from foveate.visits.search import VisitSearch

    if as_json and as_csv:
        raise UsageError("--json and --csv are two forms of one list. Choose one.")
    wanted = visit_filter(since, until, camera, zone)
    state_dir = state_dir_holding("visits")[0]
    search = VisitSearch(state_dir)
    write = listing.write_json if as_json else listing.write_csv if as_csv else listing.write_text
    count = write(listing.checked(search.all(wanted)), sys.stdout)
    if not (count or as_json):
        print(listing.why_none(search, wanted, state_dir), file=sys.stderr)
