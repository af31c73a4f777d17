"""Whether each alert can ever be raised, and its receiver be reached. Nothing is sent."""

from collections.abc import Iterator

from foveate.alerts import webhook
from foveate.alerts.rule import why_silent
from foveate.alerts.settings import AlertSettings
from foveate.config import Config
from foveate.tools.setup.checks.finding import Finding

_CONNECT_S = 3.0


def check_alerts(config: Config) -> Iterator[Finding]:
    zones = {name: camera.zones for name, camera in config.cameras.items()}
    for name, settings in config.alerts.items():
        check = f"alert {name}"
        if problem := why_silent(settings, zones):
            yield Finding(check, "failed", problem)
        try:
            with webhook.connected(settings, _CONNECT_S):
                pass
        except webhook.DeliveryError as error:
            yield Finding(check, "failed", str(error))
        else:
            advice = f"`foveate alert test {name}` sends it an alert."
            yield Finding(check, "ok", f"{settings.receiver} takes a connection. {advice}")
        if problem := _why_no_links(settings, config):
            yield Finding(check, "warning", problem)
    if config.alerts and not config.visits.store:
        yield Finding(
            "alerts", "warning", "`visits.store` is off, so a visit while their worker restarts raises none."
        )


def _why_no_links(settings: AlertSettings, config: Config) -> str | None:
    cameras = [camera for name, camera in config.cameras.items() if settings.watches(name)]
    if not any(camera.pictures.save or camera.clips.save for camera in cameras):
        return None
    if not config.console.enabled:
        return "it has no links to pictures and clips, since the console is off."
    if config.console.address.is_loopback and not settings.console_url:
        return 'its links open only on this machine. Set `console.host = "0.0.0.0"`, or `console_url`.'
    return None
