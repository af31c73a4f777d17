"""From a VISCA head's separate answers on position and zoom to readings, and when to ask for the next."""

from foveate.ptz.driver import MS
from foveate.ptz.drivers.visca import units
from foveate.ptz.drivers.visca.codec import PanTiltPosition, ZoomPosition
from foveate.ptz.drivers.visca.models import ViscaModel
from foveate.ptz.link import Reading

READING_NS = 100 * MS
"""Between readings. Half will do just after a command, which is when the next command is furthest off."""
RESTING_AFTER_NS, RESTING_READING_NS = 5000 * MS, 150 * MS
"""A head that has neither moved nor been told to for this long is read only that often. Any rarer, and
exclusion zones would lag further behind a head that its remote control begins to turn."""
RESTING_ZOOM_NS = 1000 * MS
"""Between readings of a zoom that seems to be at rest: the remote control may move it."""


class ViscaReadings:
    def __init__(self, camera: str, heads_on_line: int) -> None:
        self._camera = camera
        self.period_ns = READING_NS * max(2, heads_on_line) // 2
        self.early_ns = self.period_ns // (2 if heads_on_line == 1 else 1)
        """On a shared line an early reading would be at a neighbour's cost."""
        self.read_ns = self.zoom_due_ns = 0
        self.moved_ns = 0
        """When the head last moved, or was sent a motion."""
        self.zooming = False
        self.last: Reading | None = None
        self._zoom = (0, 0.0, 0.0)
        """The time, position and speed of the last zoom reading."""

    @property
    def due_ns(self) -> int:
        resting = self.read_ns > self.moved_ns + RESTING_AFTER_NS
        return self.read_ns + (max(self.period_ns, RESTING_READING_NS) if resting else self.period_ns)

    def restart(self, model: ViscaModel, zoom: ZoomPosition | None, now_ns: int) -> None:
        """The head has just connected."""
        if zoom:
            self._zoom = (now_ns, _zoom_share(model, zoom), 0.0)
        self.last, self.moved_ns = None, now_ns
        self.read_ns, self.zoom_due_ns = now_ns - self.period_ns, now_ns + RESTING_ZOOM_NS

    def expect_zoom(self) -> None:
        """The zoom is about to change its speed."""
        self.zooming, self.zoom_due_ns, self._zoom = True, 0, (*self._zoom[:2], 0.0)

    def on_zoom(self, model: ViscaModel, zoom: ZoomPosition, t_ns: int, now_ns: int) -> None:
        share, (before_ns, before, _) = _zoom_share(model, zoom), self._zoom
        steady = not self.zooming and self.period_ns // 4 < t_ns - before_ns < RESTING_ZOOM_NS
        self._zoom = (t_ns, share, (share - before) / (t_ns - before_ns) if steady else 0.0)
        moving, self.zooming = self.zooming or share != before, False
        self.zoom_due_ns = now_ns + (self.period_ns // 2 if moving else RESTING_ZOOM_NS)

    def on_position(self, model: ViscaModel, position: PanTiltPosition, t_ns: int) -> Reading | None:
        """None for a leap that no head could make: VISCA has no checksum, so the next reading must agree."""
        zoom_ns, zoom, zoom_speed = self._zoom
        zoom = min(max(zoom + zoom_speed * min(t_ns - zoom_ns, self.period_ns), 0.0), 1.0)
        reading = Reading(self._camera, t_ns, *units.to_degrees(model, position), zoom)
        last, self.last = self.last, reading
        if not last or reading.pose == last.pose:
            return reading
        self.moved_ns = t_ns
        reach_deg = 2 + 2 * model.profile.pan.speeds_dps[-1] * (t_ns - last.t_ns) / 1e9
        leap_deg = max(abs(reading.pan_deg - last.pan_deg), abs(reading.tilt_deg - last.tilt_deg))
        return reading if model.profile.scale_guessed or leap_deg <= reach_deg else None


def _zoom_share(model: ViscaModel, zoom: ZoomPosition) -> float:
    return min(zoom.units / model.zoom_units, 1.0)
