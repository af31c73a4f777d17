"""When, and where, a picture is searched for new faces. A whole search costs more than decoding a frame."""

from foveate.bus.messages import Detected, Detections
from foveate.geometry.zones import Zone
from foveate.tracking.exclusion import Exclusions
from foveate.tracking.motion_regions import cells_of, changed_regions, in_pixels
from foveate.video.frame import Frame, Pixels
from foveate.vision.detector import Detector
from foveate.vision.detectors.nms import group
from foveate.vision.tracker import Detection

CHECK_FRAMES, CHECK_NS = 4, 400_000_000
"""The picture is checked for change after this many frames or, if they come slowly, this much time."""
SMALL_SHARE = 0.2
"""A change in more of the picture than this is searched at every second check. That bounds the cost, and
leaves two of ten frames to search and to confirm a new face."""
REFRESH_FRAMES = 90
"""All of it is searched this often, changed or not, for a face that was missed or lost without moving."""


class DetectionScheduler:
    """Serves one camera."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._searched: Pixels | None = None
        """Each cell as it was when last searched."""
        self._checked_at = self._checked_ns = self._refreshed_at = 0
        self._zones: list[Zone] = []
        self._just_searched = False
        """Whether the last check led to a search."""

    def due(self, number: int, t_ns: int) -> bool:
        """Whether `search` would read this frame."""
        recent = 0 <= number - self._checked_at < CHECK_FRAMES and t_ns - self._checked_ns < CHECK_NS
        return self._searched is None or not recent

    def search(
        self, frame: Frame, number: int, t_ns: int, exclusions: Exclusions | None = None
    ) -> Detections | None:
        """The faces that `exclusions` do not withhold, or None if nothing was searched.

        After TornFrameError the search is still due.
        """
        if not self.due(number, t_ns):
            return None
        exclusions = exclusions or Exclusions()
        if (zones := exclusions.in_force) != self._zones:
            self._zones, self._searched = zones, None  # A face that was withheld may not be now.
        if exclusions.covers_all(t_ns):
            self._searched = None
            return None
        # If frames were skipped, the wait is over already.
        faces = self._faces(
            frame, number, self._just_searched and number - self._checked_at < 2 * CHECK_FRAMES - 1
        )
        self._checked_at, self._checked_ns, self._just_searched = number, t_ns, faces is not None
        if faces is None:
            return None
        excluded = exclusions.test_for(frame, t_ns)
        return Detections(
            t_ns=t_ns,
            frame=number,
            width=frame.width,
            height=frame.height,
            detector=self._detector.name,
            faces=[Detected(*face) for face in faces if not excluded(face.box)],
        )

    def _faces(self, frame: Frame, number: int, just_searched: bool) -> list[Detection] | None:
        cells, searched = cells_of(frame), self._searched
        stale = not 0 <= number - self._refreshed_at < REFRESH_FRAMES
        if searched is None or searched.shape != cells.shape or stale:
            faces = self._detector.search(frame)
            self._searched, self._refreshed_at = cells, number
            return faces
        regions = changed_regions(searched, cells)
        share = sum(cells[part].size for part in regions) / cells.size
        if not regions or (just_searched and share > SMALL_SHARE):
            return None
        faces = [
            face for part in regions for face in self._detector.search(frame, in_pixels(part, cells, frame))
        ]
        for part in regions:
            searched[part] = cells[part]
        if share >= 1:
            self._refreshed_at = number
        return [same[0] for same in group(faces)]
