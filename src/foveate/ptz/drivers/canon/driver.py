"""A Canon XC head, steered without a session. The result of a request is in its Livescope-Status header."""

from foveate.ptz.cgi.dialect import CgiAnswer, CgiError, asleep, garbled
from foveate.ptz.cgi.driver import CgiDriver
from foveate.ptz.driver import MS, Coroutine
from foveate.ptz.drivers.canon import codec
from foveate.ptz.kinematics import HeadPose
from foveate.ptz.motion import Motion
from foveate.ptz.profile import HeadProfile

STANDBY_CODES = ("509", "510", "511")
_CROWDED = "it has too many clients; close other programs that use it"
BUSY_CODES = {
    "301": "another controller holds it; release the control there, or on the camera's web page",
    "302": "it is not available for now",
    "404": "it stays busy",
    "408": "it stays busy with another operation",
    "503": _CROWDED,
    "508": _CROWDED,
}
REFUSAL_CODES = {
    "303": "it reports a fault of its own",
    "401": "this model lacks that command",
    "403": "it does not take that value",
    "507": "its user rights forbid this; allow camera control for this user, or for guests, on its web page",
}


class CanonDriver(CgiDriver):
    protocol = "canon"
    dialect = codec.DIALECT
    gap_ns = 33 * MS
    """The protocol wants 30 ms."""
    reading_ns = 100 * MS
    overdue_reading_ns = 160 * MS
    _model = codec.CR_N500

    def _stop_motors(self) -> Coroutine[None]:
        yield from self._send_stop(codec.STOP, first=True)
        try:
            yield from self._send_stop(codec.STOP_PRESET)
        except CgiError as error:
            if error.kind != "refused":  # Not every model has it.
                raise

    def _handshake(self) -> Coroutine[tuple[HeadProfile, str]]:
        items = codec.items_in((yield from self._insist(codec.ASK_ALL)))
        if items.get("f.standby", "idle") != "idle":
            raise asleep()
        self._model = codec.CanonModel.of(items)
        self._pose(items)
        return self._model.profile, items.get("type", "")

    def _path(self, motion: Motion) -> str:
        return self._model.path_for(motion)

    def _read(self) -> Coroutine[HeadPose]:
        return self._pose(codec.items_in((yield from self._ask(codec.ASK_POSE))))

    def _pose(self, items: codec.Items) -> HeadPose:
        if (pose := self._model.pose(items)) is None:
            raise CgiError("garbled", "it tells no pan, tilt and zoom; for a fixed camera, use `digital`")
        return pose

    def _check(self, path: str, answer: CgiAnswer) -> None:
        code = "403" if answer.status == 403 else answer.code
        if code in STANDBY_CODES:
            raise asleep()
        if code in BUSY_CODES:
            raise CgiError("busy", BUSY_CODES[code])
        if code not in ("", "0"):
            raise CgiError("refused", REFUSAL_CODES.get(code, f"it gives the error {code[:4]!r}"))
        if answer.status != 200 or not code:
            raise garbled(self.dialect, answer)
        if "control.cgi" in path and "?" in codec.items_in(answer.text).values():
            raise CgiError("refused", "its present mode rules that out; turn its own tracking off")
