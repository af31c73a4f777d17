"""Whether a tracker's box can still be the face that a detector saw. A method's own score does not tell."""

from foveate.geometry.box import Box

_GROWTH, _SHRINKAGE = 2.0, 2.5
"""The factors by which a side may differ from the face's. A colour method also takes in the neck."""
_DRIFT_PER_S, _MAX_DRIFT = 0.1, 1.5
"""Both widen while no face is seen, since someone who has turned away may come nearer or walk off."""
_ASPECT_CHANGE = 2.5
_PAST_PICTURE = 1.25
"""A box may be wider or taller than the picture only if it is within this factor of the face."""


def is_plausible(box: Box, face: Box, age_s: float, width: float, height: float) -> bool:
    """`face` was detected `age_s` ago, and has been scaled with the camera's zoom since."""
    across, down = box.w / face.w, box.h / face.h
    drift = min(1 + _DRIFT_PER_S * max(age_s, 0.0), _MAX_DRIFT)
    return (
        all(1 / (_SHRINKAGE * drift) <= ratio <= _GROWTH * drift for ratio in (across, down))
        and 1 / _ASPECT_CHANGE <= across / down <= _ASPECT_CHANGE
        and box.w <= max(width, _PAST_PICTURE * face.w)
        and box.h <= max(height, _PAST_PICTURE * face.h)
    )
