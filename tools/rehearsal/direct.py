"""A link with no protocol, for a head that is known only by its calibration."""

from foveate.ptz.link import NEVER, Reading, Ready, Receipt, Report, Sent
from foveate.ptz.motion import Motion
from foveate.sim.head import VirtualHead
from foveate.tools.rehearsal.closed_loop import CAMERA

READING_NS = 100_000_000


class DirectLink:
    """The head obeys after its profile's command delay, and is read ten times a second if it can be."""

    def __init__(self, head: VirtualHead) -> None:
        self._head = head
        self._waiting: list[tuple[Motion, int | None]] = []
        self._ready = False
        self._read_ns = 0 if head.profile.reports_position else NEVER

    def send(self, camera: str, motion: Motion, ticket: int | None = None) -> None:
        self._waiting.append((motion, ticket))

    def poll(self, now_ns: int) -> list[Report]:
        profile = self._head.data_sheet
        reports: list[Report] = [] if self._ready else [Ready(CAMERA, now_ns, profile)]
        waiting, self._waiting, self._ready = self._waiting, [], True
        for motion, ticket in waiting:
            self._head.apply(motion, now_ns + round(profile.command_delay_s * 1e9))
            reports.append(Sent(CAMERA, now_ns, motion))
            if ticket is not None:
                reports.append(Receipt(CAMERA, now_ns, ticket))
        if now_ns >= self._read_ns:
            self._read_ns = now_ns + READING_NS
            pan_deg, tilt_deg, zoom_position = self._head.pose(now_ns)
            pan_deg = round(pan_deg / profile.pan.step_deg) * profile.pan.step_deg
            tilt_deg = round(tilt_deg / profile.tilt.step_deg) * profile.tilt.step_deg
            reports.append(Reading(CAMERA, now_ns, pan_deg, tilt_deg, zoom_position))
        return reports

    def wake_ns(self) -> int:
        return 0 if self._waiting or not self._ready else self._read_ns

    def filenos(self) -> list[int]:
        return []

    def stopped(self) -> bool:
        return not self._waiting

    def close(self) -> None:
        pass
