"""A virtual Panasonic AW camera. As from the factory, it turns more slowly as it zooms in."""

import math
import re
from collections.abc import Sequence

from foveate.ptz.cgi.dialect import CgiAnswer
from foveate.ptz.motion import UsePreset, ZoomTo
from foveate.sim.head import VirtualHead
from foveate.sim.servers.cgi import NOT_FOUND, CgiCamera, code_for

_COUNTS_PER_DEG = 121.35
_WIDE, _TELE = 0x555, 0xFFF
_DEAD_ZONE = 4


def _speed(digits: str, speeds: Sequence[float]) -> float:
    """The head's table of speeds is spread over the values beyond the dead zone."""
    offset = range(1, 100).index(int(digits)) - 49
    code = math.ceil((abs(offset) - _DEAD_ZONE) * len(speeds) / (49 - _DEAD_ZONE))
    return math.copysign(speeds[code - 1], offset) if code > 0 else 0.0


class PanasonicCamera(CgiCamera):
    gap_ns = 130_000_000

    def __init__(self, head: VirtualHead) -> None:
        super().__init__(head)
        self.lacks: tuple[str, ...] = ()
        """The commands that this model does not have, such as #PTV and #APS on the older ones."""
        self.speed_with_zoom = True
        self.tracks = head.quirks.own_tracking
        """While its own tracking is on, it takes no speeds for pan and tilt."""
        self.eeprom_writes = 0

    def is_inquiry(self, path: str) -> bool:
        return bool(re.search("cmd=(%23(APC|PTV|GZ|O|INS|SWZ)|QID|QSL:B6)&", path))

    def _answer(self, script: str, query: dict[str, str], busy: bool, t_ns: int) -> CgiAnswer:
        command = query.get("cmd", "")
        if script != f"/cgi-bin/aw_{'ptz' if command.startswith('#') else 'cam'}":
            return NOT_FOUND
        if busy or (self.standby and command not in ("#O", "#GZ", "QID")):
            return CgiAnswer(f"eR2:{command[1:4]}")
        try:
            known = not command.startswith(self.lacks)
            text = known and (self._inquire(command, t_ns) or self._obey(command, t_ns))
        except ValueError:
            return CgiAnswer(f"eR3:{command[1:4]}")
        return CgiAnswer(text or f"eR1:{command[1:4]}")

    def _inquire(self, command: str, t_ns: int) -> str | None:
        pan_deg, tilt_deg, zoom_position = self.head.reported_pose(t_ns)
        angles = "".join(f"{0x8000 + round(angle * _COUNTS_PER_DEG):04X}" for angle in (pan_deg, -tilt_deg))
        zoom = "---" if self.standby else f"{round(_WIDE + zoom_position * (_TELE - _WIDE)):03X}"
        return {
            "#APC": f"aPC{angles}",
            "#GZ": f"gz{zoom}",
            "#PTV": f"pTV{angles}{zoom}800800",
            "#O": "p0" if self.standby else "p1",
            "#INS": f"iNS{int(self.head.profile.tilt.min_deg < -60)}",
            "#SWZ": f"sWZ{int(self.speed_with_zoom)}",
            "QID": "OID:AW-VIRTUAL",
            "QSL:B6": f"OSL:B6:{int(self.tracks)}",
        }.get(command)

    def _obey(self, command: str, t_ns: int) -> str | None:
        head, profile = self.head, self.head.profile
        if match := re.fullmatch(r"#PTS(\d\d)(\d\d)", command):
            pan, tilt = _speed(match[1], profile.pan.speeds_dps), _speed(match[2], profile.tilt.speeds_dps)
            self._link_speed_to_zoom(self.speed_with_zoom)
            if not self.tracks:
                head.drive(t_ns, head.pan, pan)
                head.drive(t_ns, head.tilt, tilt)
            return f"p{command[2:]}"
        if match := re.fullmatch(r"#Z(\d\d)", command):
            head.drive(t_ns, head.zoom, _speed(match[1], profile.zoom_speeds))
            return f"zS{match[1]}"
        if match := re.fullmatch(r"#AP(?:C|(S))(\w{4})(\w{4})(?(1)(\w\w)[012])", command):
            share = (range(0x1E).index(int(match[4] or "1D", 16)) + 1) / 0x1E
            pan_deg, down_deg = ((int(match[n], 16) - 0x8000) / _COUNTS_PER_DEG for n in (2, 3))
            code = code_for(share, profile.pan.speeds_dps)
            head.go_to(t_ns, pan_deg, -down_deg, code, code)
            return f"a{command[2:]}"
        if match := re.fullmatch(r"#AXZ(\w{3})", command):
            head.apply(ZoomTo(range(_WIDE, _TELE + 1).index(int(match[1], 16)) / (_TELE - _WIDE)), t_ns)
            return f"axz{match[1]}"
        if match := re.fullmatch(r"#([RM])(\d\d)", command):
            head.apply(UsePreset(int(match[2]) + 1, store=match[1] == "M"), t_ns)
            return f"s{match[2]}"
        if match := re.fullmatch(r"#SWZ([01])", command):
            self.speed_with_zoom = match[1] == "1"
            self.eeprom_writes += 1
            return f"s{command[2:]}"
        if match := re.fullmatch("OSL:B6:([01])", command):
            self.tracks = match[1] == "1"
            self.eeprom_writes += 1
            return command
        return None
