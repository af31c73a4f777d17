"""A virtual Canon XC camera. It turns more slowly as it zooms in, unless a request names the manual mode."""

import math

from foveate.ptz.cgi.dialect import CgiAnswer
from foveate.ptz.motion import StopAll, UsePreset, ZoomTo
from foveate.sim.head import VirtualHead
from foveate.sim.servers.cgi import NOT_FOUND, CgiCamera, code_for

_ROOT = "/-wvhttp-01-/"
_SIGNS = {"right": 1, "up": 1, "tele": 1, "left": -1, "down": -1, "wide": -1, "stop": 0}
_SLOWEST = 10


def _within(text: str, low: int, high: int) -> int:
    return low + range(low, high + 1).index(int(text))


class CanonCamera(CgiCamera):
    gap_ns = 30_000_000

    def __init__(self, head: VirtualHead) -> None:
        super().__init__(head)
        self.top_zoom_speed = 15
        """Some firmware has 127."""
        self.held = False
        """Whether another controller has the right of control."""
        self._recalling = False

    def is_inquiry(self, path: str) -> bool:
        return "info.cgi" in path

    def _answer(self, script: str, query: dict[str, str], busy: bool, t_ns: int) -> CgiAnswer:
        if script == f"{_ROOT}info.cgi":
            wanted = tuple(query.get("item", "").split(","))
            lines = (f"{name}:={value}" for name, value in self._items(t_ns).items())
            return CgiAnswer("\n".join(line for line in lines if line.startswith(wanted)), code="0")
        if script not in (f"{_ROOT}control.cgi", f"{_ROOT}preset/set"):
            return NOT_FOUND
        if self.standby or self.held or busy:
            return CgiAnswer(code="509" if self.standby else "301" if self.held else "408")
        given = {name.removeprefix("c.1."): value for name, value in query.items()}
        try:
            if "p" in given:
                self._recalling = script.endswith("control.cgi")
                self.head.apply(UsePreset(_within(given["p"], 1, 100), store=not self._recalling), t_ns)
            if given.get("p.action") == "stop" and self._recalling:
                self.head.apply(StopAll(), t_ns)
            for axis in given.keys() & {"pan", "tilt"}:
                self._turn(axis, given, t_ns)
            if "zoom" in given:
                self._zoom(given, t_ns)
        except ValueError:
            return CgiAnswer(status=403)
        return CgiAnswer(code="0")

    def _items(self, t_ns: int) -> dict[str, object]:
        """It knows its lens and speeds only by its data sheet."""
        sheet, pose = self.head.data_sheet, self.head.reported_pose(t_ns)
        degrees = {
            "zoom": sheet.view_at(pose.zoom_position),
            "zoom.min": sheet.view_at(1),
            "zoom.max": sheet.view_at(0),
        }
        for name, axis, angle_deg in (("pan", sheet.pan, pose.pan_deg), ("tilt", sheet.tilt, pose.tilt_deg)):
            degrees |= {name: angle_deg, f"{name}.min": axis.min_deg, f"{name}.max": axis.max_deg}
            degrees |= {f"{name}.speed.min": _SLOWEST / 100, f"{name}.speed.max": axis.speeds_dps[-1]}
        return {f"c.1.{name}": round(value * 100) for name, value in degrees.items()} | {
            "c.1.zoom.speed.min": 0,
            "c.1.zoom.speed.max": self.top_zoom_speed,
            "c.1.type": "Canon VIRTUAL",
            "f.standby": "standby" if self.standby else "idle",
        }

    def _turn(self, name: str, given: dict[str, str], t_ns: int) -> None:
        head, value = self.head, given[name]
        motor, sheet, truth = (getattr(whole, name) for whole in (head, head.data_sheet, head.profile))
        kind, top = "dir" if value in _SIGNS else "pos", round(sheet.speeds_dps[-1] * 100)
        speed = given.get(f"{name}.speed.{kind}") or given.get(f"{name}.speed") or str(top)
        share = _within(speed, _SLOWEST, top) / top
        if value != "stop":
            modes = given.get(f"{name}.speed.mode.{kind}"), given.get(f"{name}.speed.mode")
            self._link_speed_to_zoom("manual" not in modes)
        if value in _SIGNS:
            head.drive(t_ns, motor, _SIGNS[value] * share * truth.speeds_dps[-1])
            return
        angle_deg, code = _within(value, -18000, 18000) / 100, code_for(share, truth.speeds_dps)
        pan_deg, tilt_deg = (angle_deg, None) if name == "pan" else (None, angle_deg)
        head.go_to(t_ns, pan_deg, tilt_deg, code, code)

    def _zoom(self, given: dict[str, str], t_ns: int) -> None:
        head, value = self.head, given["zoom"]
        if value in _SIGNS:
            speed = _within(given.get("zoom.speed.dir", "0"), 0, self.top_zoom_speed)
            share = max(speed, 0.5) / self.top_zoom_speed
            head.drive(t_ns, head.zoom, _SIGNS[value] * share * head.profile.zoom_speeds[-1])
            return
        views_deg = head.data_sheet.view_at(0), _within(value, 1, 17000) / 100
        wide, wanted = (math.tan(math.radians(view_deg / 2)) for view_deg in views_deg)
        head.apply(ZoomTo(head.data_sheet.zoom_position_for(wide / wanted)), t_ns)
