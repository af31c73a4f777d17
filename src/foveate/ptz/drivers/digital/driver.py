"""The head of a fixed camera: a crop that moves over its picture, as smoothly as a camera operator would."""

from pathlib import Path

from msgspec.structs import replace

from foveate.geometry.view import field_of_view_deg, half_width
from foveate.ptz.command_queue import CommandQueue
from foveate.ptz.kinematics import HeadPose
from foveate.ptz.link import LinkError, Reading, Ready, Receipt, Report, Sent
from foveate.ptz.motion import Motion, StopAll, UsePreset
from foveate.ptz.profile import Axis, HeadProfile, even_speeds, geometric_zoom, lens
from foveate.ptz.software_head import SoftwareHead
from foveate.ptz.tickets import REPLACED, Tickets

VIEW_DEG = 60.0
"""The whole picture counts as this wide, whatever the lens. Nothing depends on its being true."""
MAX_MAGNIFICATION = 4.0
"""It leaves 480×270 pixels of a 1080p picture."""
READING_NS, LATE_READING_NS = 90_000_000, 60_000_000
"""A reading may wait that much longer for a poll that comes anyway, which saves a wake-up."""

_SPEEDS_DPS = even_speeds(0.25, 30, 120)
PROFILE = HeadProfile(
    "digital",
    Axis(-VIEW_DEG / 2, VIEW_DEG / 2, _SPEEDS_DPS, 60, 0.01),
    Axis(-46, 46, _SPEEDS_DPS, 60, 0.01),  # The top and bottom of a phone's upright picture.
    lens(VIEW_DEG, geometric_zoom(MAX_MAGNIFICATION)),
    even_speeds(0.04, 0.4, 10),
    command_delay_s=0.0,
    lens_exact=True,
)


class DigitalLink:
    def __init__(self, camera: str, presets: Path | None = None) -> None:
        self._camera = camera
        self.profile = PROFILE
        self._head = SoftwareHead(PROFILE, HeadPose(0.0, 0.0, 0.0), presets)
        self._queue = CommandQueue()
        self._tickets = Tickets()
        self._announced = False
        self._reading_ns = 0

    def set_widest(self, share: float) -> None:
        """Have the widest crop take this share of the picture's width. The head then connects anew."""
        widest_deg = VIEW_DEG if share == 1 else field_of_view_deg(share * half_width(VIEW_DEG))
        profile = replace(PROFILE, view_deg=lens(widest_deg, geometric_zoom(MAX_MAGNIFICATION)))
        if profile != self.profile:
            self.profile, self._announced = profile, False

    def pose(self, t_ns: int) -> HeadPose:
        return self._head.motors.pose(t_ns)

    def send(self, camera: str, motion: Motion, ticket: int | None = None) -> None:
        self._tickets.add(motion, ticket)
        if self._announced:
            self._queue.put(motion)

    def poll(self, now_ns: int) -> list[Report]:
        camera = self._camera
        reports: list[Report] = []
        if not self._announced:
            self._announced, self._reading_ns = True, now_ns
            reports.append(Ready(camera, now_ns, self.profile))
        while motion := self._queue.take():
            refusal = self._head.execute(motion, now_ns)
            reports.append(
                LinkError(camera, now_ns, refusal, False) if refusal else Sent(camera, now_ns, motion)
            )
            ticket = self._tickets.pop(motion)
            if isinstance(motion, UsePreset) and motion.store and not refusal:
                self._head.save(ticket)
            elif ticket is not None:
                reports.append(Receipt(camera, now_ns, ticket, refusal))
        for motion in self._tickets:
            if (ticket := self._tickets.pop(motion)) is not None:
                error = "" if isinstance(motion, StopAll) else REPLACED
                reports.append(Receipt(camera, now_ns, ticket, error))
        reports += self._head.finished_saves(camera, now_ns)
        if now_ns >= self._reading_ns:
            self._reading_ns = now_ns + READING_NS
            reports.append(Reading(camera, now_ns, *self.pose(now_ns)))
        return reports

    def wake_ns(self) -> int:
        return self._reading_ns + LATE_READING_NS if self._announced and not self._queue else 0

    def filenos(self) -> list[int]:
        return []

    def stopped(self) -> bool:
        return not self._queue

    def close(self) -> None:
        self._head.close()
