"""A Panasonic AW head. It takes seven requests a second, for steering and reading together."""

from contextlib import suppress
from typing import NamedTuple

from foveate.ptz.address import PtzAddress
from foveate.ptz.cgi.dialect import CgiAnswer, CgiError, asleep, garbled
from foveate.ptz.cgi.driver import CgiDriver
from foveate.ptz.command_queue import Motors, motors_of
from foveate.ptz.driver import MS, Coroutine
from foveate.ptz.drivers.panasonic import codec
from foveate.ptz.drivers.panasonic.codec import path_of
from foveate.ptz.kinematics import HeadPose
from foveate.ptz.motion import Motion
from foveate.ptz.profile import HeadProfile

RESTING_ZOOM_NS = 2000 * MS
"""A camera that needs a request of its own for the zoom is asked this seldom while the zoom rests."""
_AWAKE = ("p1", "pn")
_REFUSALS = {1: "this model lacks that command", 3: "the value is out of its range"}


class _MenuSetting(NamedTuple):
    name: str
    inquiry: str
    switch_off: str


_HINDRANCES = (
    _MenuSetting("Speed With Zoom Pos.", "#SWZ", "#SWZ0"),
    _MenuSetting("Auto Tracking", "QSL:B6", "OSL:B6:0"),
)
"""Following needs these off. The answer to either command ends in 1 for on, and 0 for off."""


class PanasonicDriver(CgiDriver):
    protocol = "panasonic"
    dialect = codec.DIALECT
    gap_ns = 135 * MS
    """The protocol wants 130 ms, and the network may bring two requests a little closer."""
    reading_ns = 180 * MS
    overdue_reading_ns = 750 * MS

    def __init__(self, camera: str, address: PtzAddress) -> None:
        super().__init__(camera, address)
        self._profile = codec.AW_HEAD
        self._has_move_speed = self._reads_all = True
        self._written: set[_MenuSetting] = set()
        self._zoom, self._zoom_due_ns, self._zoom_was_last = 0.0, 0, False

    def _stop_motors(self) -> Coroutine[None]:
        yield from self._send_stop(path_of(f"#PTS{codec.STILL}{codec.STILL}"), first=True)
        yield from self._send_stop(path_of(f"#Z{codec.STILL}"))

    def _handshake(self) -> Coroutine[tuple[HeadProfile, str]]:
        if (yield from self._insist(path_of("#O"))) not in _AWAKE:
            raise asleep()
        model = (yield from self._optional("QID")).removeprefix("OID:")
        hangs = (yield from self._optional("#INS")) == "iNS1"
        self._profile = codec.HANGING_AW_HEAD if hangs else codec.AW_HEAD
        for setting in _HINDRANCES:
            if (yield from self._setting(setting.inquiry, "Get")).endswith("1"):
                yield from self._switch_off(setting)
        self._reads_all = bool((yield from self._optional("#PTV")))
        if not self._reads_all:
            self._take_zoom((yield from self._insist(path_of("#GZ")))[2:])
        return self._profile, f"Panasonic {model}"

    def _switch_off(self, setting: _MenuSetting) -> Coroutine[None]:
        """Settings are kept in an EEPROM that wears, so each is written only once, whatever comes of that."""
        what, wrote = f"the camera's {setting.name}", setting in self._written
        self._written.add(setting)
        if self.address.keeps_settings:
            self.warn(f"{what} is on. Foveate switches it off when it steers, and it stays off")
        elif not wrote and (yield from self._setting(setting.switch_off, "Set")).endswith("0"):
            self.warn(f"{what} was on, and is now off, as following needs")
        else:
            self.warn(f"{what} is on, which upsets following; turn it off in its menu")

    def _setting(self, command: str, name: str) -> Coroutine[str]:
        """Empty however the camera declines. A model without the setting may also answer HTTP 404."""
        try:
            return (yield from self._insist(path_of(command), name))
        except CgiError as error:
            if error.kind in ("lost", "denied"):
                raise
        return ""

    def _optional(self, command: str) -> Coroutine[str]:
        """Empty if this model lacks the command."""
        try:
            return (yield from self._insist(path_of(command)))
        except CgiError as error:
            if error.kind != "refused":
                raise
        return ""

    def _path(self, motion: Motion) -> str:
        return path_of(codec.command_for(motion, self._profile, self._has_move_speed))

    def _move(self, motion: Motion, reported: Motion | None) -> Coroutine[None]:
        if Motors.ZOOM in motors_of(motion):
            self._zoom_due_ns = 0
        try:
            yield from super()._move(motion, reported)
        except CgiError as error:
            if error.kind != "refused" or "APS" not in self._path(motion):
                raise
            self._has_move_speed = False
            yield from super()._move(motion, reported)

    def _read(self) -> Coroutine[HeadPose | None]:
        wants_zoom = self.now_ns >= self._zoom_due_ns or self._speeds.zoom
        self._zoom_was_last = bool(wants_zoom) and not (self._reads_all or self._zoom_was_last)
        if self._zoom_was_last:
            self._take_zoom((yield from self._ask(path_of("#GZ")))[2:])
            self._read_ns -= self.overdue_reading_ns  # The position follows at once.
            return None
        digits = (yield from self._ask(path_of("#PTV" if self._reads_all else "#APC")))[3:]
        if self._reads_all:
            self._take_zoom(digits[8:11])
        return HeadPose(*codec.angles_deg(digits), self._zoom)

    def _take_zoom(self, digits: str) -> None:
        if digits == "---":
            raise asleep()
        before, self._zoom = self._zoom, codec.ZOOM.from_device(int(digits, 16))
        self._zoom_due_ns = self.now_ns + (RESTING_ZOOM_NS if before == self._zoom else 0)

    def _check(self, path: str, answer: CgiAnswer) -> None:
        number = codec.error_number(answer.text) if answer.status == 200 else 0
        if number in _REFUSALS:
            raise CgiError("refused", _REFUSALS[number])
        if number:
            raise CgiError("busy", "it stays busy; see whether another controller keeps sending to it")
        if answer.status != 200 or not codec.is_answer(codec.command_in(path), answer.text):
            raise garbled(self.dialect, answer)

    def _diagnose(self, error: CgiError) -> Coroutine[CgiError]:
        """Standby gets the same answer as being busy."""
        with suppress(CgiError):
            if error.kind == "busy" and (yield from self._ask(path_of("#O"))) not in _AWAKE:
                return asleep()
        return error
