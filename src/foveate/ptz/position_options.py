"""The options `position`, `pan_scale` and `tilt_scale`, applied around any driver's link."""

from collections.abc import Mapping

from msgspec.structs import replace

from foveate.ptz.address import PtzAddress
from foveate.ptz.link import Link, LinkWrapper, Reading, Ready, Report, Sent
from foveate.ptz.motion import Motion
from foveate.ptz.position_map import PositionMap
from foveate.ptz.profile import HeadProfile


def with_position_options(link: Link, heads: Mapping[str, PtzAddress]) -> Link:
    """The link itself, unless a head has one of the options."""
    changed = {camera: head for camera, head in heads.items() if _ignored(head) or any(_units_per_deg(head))}
    return _CorrectedLink(link, changed) if changed else link


def _ignored(head: PtzAddress) -> bool:
    return head.options.get("position") is False


def _units_per_deg(head: PtzAddress) -> list[float | None]:
    given = (head.options.get(name) for name in ("pan_scale", "tilt_scale"))
    return [units if isinstance(units, int | float) else None for units in given]


class _CorrectedLink(LinkWrapper):
    def __init__(self, link: Link, heads: Mapping[str, PtzAddress]) -> None:
        self._link, self._heads = link, heads
        self._maps: dict[str, PositionMap] = {}

    def send(self, camera: str, motion: Motion, ticket: int | None = None) -> None:
        self._link.send(camera, self._maps.get(camera, PositionMap()).to_driver(motion), ticket)

    def poll(self, now_ns: int) -> list[Report]:
        return [each for report in self._link.poll(now_ns) if (each := self._corrected(report))]

    def _corrected(self, report: Report) -> Report | None:
        if not (head := self._heads.get(report.camera)):
            return report
        position_map = self._maps.get(report.camera, PositionMap())
        match report:
            case Ready():
                return replace(report, profile=self._profile(report.camera, report.profile))
            case Reading():
                return None if _ignored(head) else position_map.reading(report)
            case Sent():
                return replace(report, motion=position_map.from_driver(report.motion))
        return report

    def _profile(self, camera: str, profile: HeadProfile) -> HeadProfile:
        """A driver's step is one unit of position, in its degrees."""
        head = self._heads[camera]
        given = _units_per_deg(head)
        pan, tilt = (
            1 / (units * axis.step_deg) if units else 1.0
            for units, axis in zip(given, (profile.pan, profile.tilt), strict=True)
        )
        self._maps[camera] = PositionMap((pan, tilt))
        return replace(
            self._maps[camera].profile(profile),
            reports_position=profile.reports_position and not _ignored(head),
            scale_guessed=profile.scale_guessed and not all(given),
        )
