"""Starts and renews the trackers that carry a person between detections: on the body, and on the head."""

from collections.abc import Callable, Sequence

from foveate.geometry.box import Box
from foveate.tracking.occlusion import Bodies
from foveate.tracking.reid import Gallery, signature_of
from foveate.tracking.scene_cut import layout_of
from foveate.tracking.template import Template
from foveate.tracking.track import TrackState
from foveate.tracking.tracklet import Tracklet, normalised_distance, overlap
from foveate.video.frame import Frame
from foveate.vision.detector import Detector
from foveate.vision.tracker import Detection, Tracker

_TEMPLATE_S = 0.15
"""How often a template is taken afresh when no detection comes."""
_MIN_VISIBLE_SHARE = 0.4
_MIN_LIKENESS = -1.0
"""The log odds by colour below which an undetected person's box has slipped on to something else."""
_COVERED_BODY, _COVERED_HEAD = 0.6, 0.3
_PROBE_S = 0.25
"""How often a face is looked for on a head that has no tracker."""
_PROBE_SPAN, _PROBE_SCORE = 3.0, 0.6
_AS_SURE = 0.8
"""A face that a scan has just found needs only this share of its score then."""
_CERTAIN_FACE = 0.8
"""One that scored this is believed even if the look, which has few pixels, finds nothing."""
_MIN_FACE_PX = 8


def load_kernels(frame: Frame, faces: Detector) -> None:
    """Compile or load what carrying and association need, so that no real frame has to wait for it."""
    box = Box(0.0, 0.0, frame.width / 2, frame.height / 2)
    faces.near(frame, box.scaled(0.5), _PROBE_SPAN)
    Template(frame, box).find(frame, 0.0, 0.0)
    layout_of(frame)
    signature = signature_of(frame, box)
    Gallery(signature, 0.0).log_odds([signature])


def renew_template(track: TrackState, frame: Frame, others: Bodies) -> None:
    """After a detection, and now and then between them, unless too little shows or it is someone else."""
    evidence, template, now_s = track.evidence, track.template, track.motion.time_s
    if template is None:
        due = not evidence.missed_s
    else:
        aged = evidence.seen_s == now_s >= track.template_s + _TEMPLATE_S
        due = aged or evidence.detected_s > track.template_s
    if due:
        template = Template(frame, track.box, others)
        usable = template.visible_share >= _MIN_VISIBLE_SHARE
        if usable and evidence.missed_s:
            usable = (
                track.gallery.log_odds([signature_of(frame, track.box, None, others)])[0] >= _MIN_LIKENESS
            )
        track.template, track.template_s = template if usable else None, now_s


def update_tracklet(track: TrackState, frame: Frame, time_s: float) -> None:
    """A tracker that has long been lost may find someone else, and then it ends."""
    if (tracklet := track.tracklet) is None:
        return
    gone = tracklet.result.lost and not track.has_body and not track.evidence.recent(time_s)
    tracklet.update(frame, time_s)
    found = gone and not tracklet.result.lost
    if found and track.gallery.log_odds([signature_of(frame, None, tracklet.box)])[0] < _MIN_LIKENESS:
        track.tracklet = None


def start_tracklet(
    track: TrackState,
    frame: Frame,
    faces: Detector,
    new_tracker: Callable[[], Tracker],
    everyone: Sequence[TrackState],
) -> None:
    """Look for the person's face in this very frame, since a scan may be old, and put a tracker on it."""
    head, now_s, picture = track.head_box, track.motion.time_s, frame.bounds
    just_seen = now_s - track.evidence.face_s <= _PROBE_S
    if not (just_seen or now_s - track.probed_s >= _PROBE_S):
        return
    if head.h < _MIN_FACE_PX or not head.shared_area(picture):
        return
    others = [other.head_box for other in everyone if other is not track and other.shows_face()]
    least_score = min(_PROBE_SCORE, _AS_SURE * track.evidence.best_score) if just_seen else _PROBE_SCORE
    found = [
        face
        for face in faces.near(frame, head, _PROBE_SPAN)
        if face.score >= least_score
        and face.box.shared_area(picture)
        and track.may_own(face.box)
        and not any(_belongs_to(other, face.box, head) for other in others)
    ]
    if (
        just_seen
        and not found
        and track.evidence.score >= _CERTAIN_FACE
        and track.probed_s < track.evidence.face_s
    ):
        found = [Detection(head, track.evidence.score)]
    track.probed_s = now_s
    if found:
        box, score = min(found, key=lambda face: normalised_distance(face.box, head))
        if just_seen or track.has_body or track.gallery.log_odds([signature_of(frame, None, box)])[0] > 0:
            track.take_tracklet(Tracklet(new_tracker(), frame, box, score, now_s))


def _belongs_to(other: Box, face: Box, head: Box) -> bool:
    return overlap(face, other) > _COVERED_HEAD and normalised_distance(face, other) <= normalised_distance(
        face, head
    )


def hides(front: TrackState, back: TrackState) -> bool:
    """Whether someone detected covers someone undetected, whose trackers are then on the wrong person."""
    if back.has_body and front.has_body and not back.tracklet:
        return front.box.shared_area(back.box) > _COVERED_BODY * back.box.area
    return front.head_box.shared_area(back.head_box) > _COVERED_HEAD * back.head_box.area
