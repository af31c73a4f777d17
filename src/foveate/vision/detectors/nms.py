"""Non-maximum suppression: turns a detector's many overlapping hits into one box per face."""

from collections.abc import Iterable

from foveate.geometry.box import Box
from foveate.vision.tracker import Detection

SAME_FACE_IOU = 0.3


def group(hits: Iterable[Detection]) -> list[list[Detection]]:
    """Each hit joins the best hit that it overlaps. The groups, and the hits in each, come best first."""
    groups: list[list[Detection]] = []
    for hit in sorted(hits, key=lambda hit: -hit.score):
        for members in groups:
            if members[0].box.iou(hit.box) > SAME_FACE_IOU:
                members.append(hit)
                break
        else:
            groups.append([hit])
    return groups


def mean_box(hits: list[Detection]) -> Box:
    """Steadier from frame to frame than the best hit alone."""
    x = y = w = h = total = 0.0
    for box, score in hits:
        x, y, w, h = x + box.x * score, y + box.y * score, w + box.w * score, h + box.h * score
        total += score
    return Box(x / total, y / total, w / total, h / total)


def in_frame(box: Box, region: Box, width: int, height: int) -> Box:
    """Where `box`, in a `width` × `height` picture of `region`, lies in the frame."""
    across, down = region.w / width, region.h / height
    return Box(region.x + box.x * across, region.y + box.y * down, box.w * across, box.h * down)
