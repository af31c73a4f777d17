"""One alert as it waits to be sent, and the JSON that a receiver gets."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from foveate.alerts.settings import Occasion
from foveate.visits.search import StoredVisit


class Alert(Struct, kw_only=True):
    """It holds no link, since a link's signature is a secret."""

    id: str
    """The same at every try, and also if the alert is raised again after a crash."""
    event: Occasion | Literal["test"]
    time: str
    """ISO 8601 in local time."""
    zone: str | None = None
    more: int = 0
    """How many further visits it stands for, since they came too fast."""
    visit: StoredVisit


def body_of(alert: Alert, name: str) -> bytes:
    """`name` is that of the alert's table."""
    visit = alert.visit
    heading = {"v": 1, "text": _text(alert), "alert": name, "camera": visit.camera}
    links = {"picture": visit.picture, "clip": visit.clip}
    return msgspec.json.encode(heading | links | msgspec.structs.asdict(alert))


def _text(alert: Alert) -> str:
    visit, zone = alert.visit, alert.zone
    moment = datetime.fromisoformat(alert.time)
    minutes, seconds = divmod(round(visit.seconds), 60)
    length = f"{minutes} min " * bool(minutes) + f"{seconds} s"
    what = {
        "entered": f"someone entered {zone}" if zone else "someone came into view",
        "loitering": f"someone is loitering in {zone}",
        "ended": f"{f'someone who was in {zone}' if zone else 'someone'} left after {length}",
        "test": "this is a test of Foveate's alerts",
    }[alert.event]
    more = f" {alert.more} more came soon after." * bool(alert.more)
    return f"{visit.camera}: {what} ({moment:%a} {moment.day} {moment:%b %H:%M:%S}).{more}"
