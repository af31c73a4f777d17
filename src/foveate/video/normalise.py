"""From whatever a decoder gives to an upright, progressive, 8-bit planar Frame of ordinary dynamic range."""

from fractions import Fraction

import av
import av.filter
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange

from foveate.video.frame import Colours, Frame, Pixels

# Nearly all cameras and files decode to one of these, which pass through untouched.
_CHROMA_SHIFTS = {
    f"yuv{full}{layout}p": shift
    for full in ("", "j")
    for layout, shift in {"420": (1, 1), "422": (1, 0), "444": (0, 0)}.items()
}
# AVColorSpace: BT.709, SMPTE 240M and the two forms of BT.2020. The last three are nearer to BT.709 than to
# BT.601, which FFmpeg and OpenCV also assume for video that names none.
_LIKE_BT709 = (1, 7, 9, 10)
# AVColorTransferCharacteristic
_PQ, _HLG = 16, 18
# By quarter turns against the clock. `vflip` only negates the stride, so a filter that copies follows it.
_TURNS = {0: [], 1: [("transpose", "cclock")], 2: [("vflip", ""), ("hflip", "")], 3: [("transpose", "clock")]}


class Normaliser:
    """Keeps the filters that one stream needs, and rebuilds them when the stream changes."""

    def __init__(self, deinterlace: bool | None = None, rotate: int = 0) -> None:
        """`rotate` is in degrees clockwise, and adds to the turn that the pictures are tagged with."""
        self._deinterlace, self._rotate = deinterlace, rotate
        self._shape: tuple[object, ...] = ()
        self._graph: av.filter.Graph | None = None
        self._coding: tuple[Colours, tuple[int, int]] | None = None
        self.turns = 0
        """The quarter turns against the clock that the last picture was given."""

    def __call__(self, picture: av.VideoFrame, pixel_aspect: float = 1.0) -> Frame:
        transfer = picture.color_trc
        interlaced = picture.interlaced_frame if self._deinterlace is None else self._deinterlace
        shape = (
            picture.width,
            picture.height,
            picture.format.name,
            picture.colorspace,
            picture.color_range,
            transfer,
            interlaced,
        )
        if shape != self._shape:
            self.turns = round((picture.rotation - self._rotate) / 90) % 4
            self._graph = _graph_for(picture, bool(interlaced), self.turns)
            self._shape, self._coding = shape, None
        aspect = 1 / pixel_aspect if self.turns % 2 else pixel_aspect
        if self._graph:
            self._graph.vpush(picture)
            picture = self._graph.vpull()
        if transfer in (_PQ, _HLG):
            from foveate.video.tone_mapping import tone_mapped  # Capture otherwise does without OpenCV.

            deep = [_view(plane).view(np.uint16)[: plane.height, : plane.width] for plane in picture.planes]
            planes = tone_mapped(deep, hlg=transfer == _HLG)
            return Frame(planes, picture.width, picture.height, "bt709", (1, 1), aspect)
        self._coding = self._coding or (_colours(picture), _CHROMA_SHIFTS[picture.format.name])
        return Frame(tuple(map(_view, picture.planes)), picture.width, picture.height, *self._coding, aspect)


def _view(plane: VideoPlane) -> Pixels:
    return np.ndarray((plane.height, plane.line_size), np.uint8, memoryview(plane))


def _colours(picture: av.VideoFrame) -> Colours:
    full = picture.color_range == ColorRange.JPEG or picture.format.name.startswith("yuvj")
    if picture.colorspace in _LIKE_BT709:
        return "bt709-full" if full else "bt709"
    return "bt601-full" if full else "bt601"


def _graph_for(picture: av.VideoFrame, interlaced: bool, turns: int) -> av.filter.Graph | None:
    steps = list(_TURNS[turns])
    if interlaced and picture.height > 1:
        # One field, stretched. Filters that blend fields look a frame ahead, which a steered camera pays for.
        steps[:0] = [("field", "top"), ("scale", f"{picture.width}:{picture.height}:flags=bilinear")]
    hdr = picture.color_trc in (_PQ, _HLG)
    if hdr and picture.color_range == ColorRange.JPEG:
        steps.append(("scale", "out_range=limited"))
    formats = ["yuv420p10le"] if hdr else list(_CHROMA_SHIFTS)
    if not steps and picture.format.name in formats and picture.planes[0].line_size > 0:
        return None
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        video_size=f"{picture.width}x{picture.height}",
        pix_fmt=picture.format.name,
        time_base=str(picture.time_base or Fraction(1, 1000)),
        colorspace=str(picture.colorspace),
        range=str(picture.color_range),
    )
    filters = [graph.add(name, args or None) for name, args in steps or [("copy", "")]]
    layouts = graph.add("format", "|".join(formats))
    graph.link_nodes(source, *filters, layouts, graph.add("buffersink")).configure()
    return graph
