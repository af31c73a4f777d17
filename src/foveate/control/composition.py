"""Composition: how wide a view the subject needs, and where in the picture it belongs.

Lengths are tangents: sizes in the plane at a distance of 1, which stay the same when the lens zooms.
"""

from math import atan, degrees
from typing import NamedTuple

from msgspec import Struct

from foveate.control.framing import Member, Subject, rise_deg
from foveate.control.settings import ControlSettings
from foveate.geometry.view import View, half_width

HAIR, EAR, NECK = 0.3, 0.2, 0.1
"""In face heights: how far a head reaches above, beside and below the box of its face."""
BELOW_CHIN = {"close": 1.0, "medium": 2.3}
STANDING = 7.5
"""In face heights from the chin: to the chest, to the waist, and to the feet where those are not seen."""
HEADROOM = 0.12
"""The share of the picture that is left above the hair, below the shot's lower end, and beside a group."""
FILL = 1 - 2 * HEADROOM
THIRD = 1 / 3
"""In a view that is wider than the shot needs, the highest face lies this far down the picture."""


class AimOffset(Struct, frozen=True):
    rise_deg: float
    """How far above the picture's centre the aim point belongs."""
    slack_deg: tuple[float, float]
    """How far it may stray from there, across and up or down, before a head touches the edge."""


class Outline(NamedTuple):
    """How far the subject reaches from its aim point."""

    face: float = 0.0
    """The height of its largest face."""
    side: float = 0.0
    hair: float = 0.0
    chin: float = 0.0
    feet: float = 0.0

    @classmethod
    def of(cls, subject: Subject, view: View) -> "Outline":
        across, down = view.focal_px
        across, down = abs(across), abs(down)
        face, y = subject.scale_px / down, subject.aim_px[1]
        half_height = subject.extent_px.h / 2 / down
        return cls(
            face=face,
            side=subject.extent_px.w / 2 / across + EAR * face,
            hair=half_height + HAIR * face,
            chin=half_height + NECK * face,
            feet=(max(map(_feet_px, subject.in_sight)) - y) / down,
        )

    @classmethod
    def of_face(cls, face: float) -> "Outline":
        """Of someone standing, of whom only the face's height is known."""
        return cls(face, *((0.5 + share) * face for share in (EAR, HAIR, NECK, STANDING)))

    def toward(self, other: "Outline", share: float) -> "Outline":
        return Outline(
            self.face + share * (other.face - self.face),
            self.side + share * (other.side - self.side),
            self.hair + share * (other.hair - self.hair),
            self.chin + share * (other.chin - self.chin),
            self.feet + share * (other.feet - self.feet),
        )

    def shot_half_width(self, settings: ControlSettings, shape: float) -> float | None:
        """Half the width of the view that the settings ask for, if they do. `shape` is height over width."""
        if settings.face_size:
            return self.face / settings.face_size / shape / 2
        return self._depth(settings) / FILL / shape / 2 if settings.composes else None

    def least_half_width(self, shape: float, aside: float, up: float) -> float:
        """Half the width of a view that holds every head with a margin, the aim being this far off centre."""
        return max(self.side + aside, (self.hair + up) / shape, (self.chin - up) / shape) / FILL

    def placement(self, settings: ControlSettings, view_deg: float, shape: float, group: bool) -> AimOffset:
        half = half_width(view_deg)
        height = 2 * shape * half
        if group or (settings.composes and not settings.face_size):
            centred = (height - self._depth(settings)) / 2
            on_third = THIRD * height - (HAIR + 0.5) * self.face
            heads_centred = (height - self.hair - self.chin) / 2
            above = min(max(HEADROOM * height, min(centred, on_third)), heads_centred)
            rise = degrees(atan(height / 2 - above - self.hair))
        else:
            rise = rise_deg(settings, view_deg, shape)
        across, up = degrees(atan(half - self.side)), degrees(atan(height / 2 - self.hair))
        return AimOffset(rise, (max(across, 0.0), max(up - rise, 0.0)))

    def _depth(self, settings: ControlSettings) -> float:
        """From the top of the hair to the shot's lower end."""
        below = self.chin + BELOW_CHIN["close" if settings.shot == "close" else "medium"] * self.face
        return self.hair + (max(below, self.feet) if settings.shot == "full" else below)


def _feet_px(person: Member) -> float:
    if person.body and person.whole:
        return person.body.y + person.body.h
    return person.head_box.y + (1 + STANDING) * person.head_box.h
