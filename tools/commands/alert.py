"""`foveate alert test`: post a made-up visit to the webhooks."""

from pathlib import Path
from typing import Annotated

import typer

from foveate.errors import UsageError

app = typer.Typer()
group = typer.Typer(help="Try the webhooks that alerts go to.", no_args_is_help=True)
app.add_typer(group, name="alert")


@group.command()
def test(
    name: Annotated[str | None, typer.Argument(help="Of a table [alerts.NAME]. Without one, all.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Without it: ./foveate.toml, or else the service's.")
    ] = None,
) -> None:
    """Send a test alert now, whatever the hours, and say how the receiver answered. No daemon need run."""
    import os
    import time

    from foveate.alerts import webhook
    from foveate.alerts.alert import Alert, body_of
    from foveate.alerts.sightings import visit_of
    from foveate.config import load
    from foveate.tools.service_files import SERVICE_CONFIG
    from foveate.tools.setup.config_file import DEFAULT
    from foveate.visits.ids import visit_id

    path = config or next(filter(os.path.lexists, (DEFAULT, SERVICE_CONFIG)), DEFAULT)
    loaded = load(path)
    if not loaded.alerts:
        raise UsageError(f'{path} has no alert. Add a table [alerts.NAME] with `url = "..."`.')
    if name is not None and name not in loaded.alerts:
        raise UsageError(f"there is no such alert. Name one of {', '.join(loaded.alerts)}.")
    failed = False
    for each in [name] if name else loaded.alerts:
        settings, now_ns = loaded.alerts[each], time.time_ns()
        camera = next(filter(settings.watches, loaded.cameras))
        visit = visit_of(visit_id(now_ns, camera, 0), camera, now_ns // 1_000_000)
        zone = next(iter(settings.zones), None)
        alert = Alert(id=f"{each}.{visit.id}.test", event="test", time=visit.start, zone=zone, visit=visit)
        try:
            status = webhook.post(settings, alert.id, body_of(alert, each))
        except webhook.DeliveryError as error:
            failed = True
            typer.echo(f"{each}: {error}", err=True)
        else:
            typer.echo(f"{each}: {settings.receiver} took the test alert, with status {status}.")
    raise typer.Exit(int(failed))
