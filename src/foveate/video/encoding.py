"""The H.264 encoder, set up so that ordinary players show the right colours, shape and times."""

from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import ColorRange, Colorspace
from av.video.stream import VideoStream

from foveate.video.frame import Frame

TIME_BASE = Fraction(1, 120_000)
"""A whole number of ticks for a millisecond, and for a frame at every television and film rate."""
PRESET, LIVE_PRESET, CRF = "veryfast", "ultrafast", "20"

# AVColorSpace. For BT.709, the primaries and the transfer function have the same number.
_BT709, _BT601 = 1, 6


def configure_h264(
    encoder: VideoCodecContext, like: Frame, fps: float, *, bit_rate: int | None = None, live: bool = False
) -> None:
    """Set a new `libx264` context up for this frame's size, colours and pixel shape.

    The quality is constant unless `bit_rate`, in bits a second, caps it over any one second. A `live` encoder
    takes one thread, holds no frame back, and makes a keyframe every second. Until the first picture is
    encoded, `encoder.options` and `encoder.time_base` may still be changed.
    """
    options = {"maxrate": str(bit_rate), "bufsize": str(bit_rate)} if bit_rate else {"crf": CRF}
    options["preset"] = LIVE_PRESET if live else PRESET
    if live:
        options |= {"tune": "zerolatency", "g": str(max(round(fps), 1))}
    encoder.options = options
    encoder.thread_type, encoder.thread_count = "FRAME", int(live)
    # Players want 4:2:0, which needs even sides.
    encoder.width, encoder.height = like.width + like.width % 2, like.height + like.height % 2
    encoder.pix_fmt, encoder.bit_rate = "yuv420p", bit_rate or 0
    encoder.framerate, encoder.time_base = Fraction(fps).limit_denominator(1001), TIME_BASE
    encoder.sample_aspect_ratio = Fraction(like.pixel_aspect).limit_denominator(255)
    encoder.colorspace, encoder.color_range = _BT601, ColorRange.MPEG
    if like.colours.startswith("bt709"):
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709


def add_h264(
    container: OutputContainer, like: Frame, fps: float, *, bit_rate: int | None = None, live: bool = False
) -> VideoStream:
    """A new stream whose encoder is set up by `configure_h264`."""
    stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001))
    configure_h264(stream.codec_context, like, fps, bit_rate=bit_rate, live=live)
    return stream


def picture_for(encoder: VideoCodecContext, frame: Frame, time_s: float) -> av.VideoFrame:
    """A copy of the frame to encode, converted and scaled to what the encoder takes.

    It may raise TornFrameError.
    """
    if frame.colours == "bgr":
        picture = av.VideoFrame.from_ndarray(frame.visible_planes()[0], format="bgr24")
    else:
        layout = {(1, 1): "yuv420p", (1, 0): "yuv422p", (0, 0): "yuv444p"}[frame.chroma_shift]
        picture = av.VideoFrame(frame.width, frame.height, layout)
        for plane, pixels in zip(picture.planes, frame.visible_planes(), strict=True):
            rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
            rows[: plane.height, : plane.width] = pixels
        picture.colorspace = _BT709 if frame.colours.startswith("bt709") else _BT601
        picture.color_range = ColorRange.JPEG if frame.colours.endswith("full") else ColorRange.MPEG
    frame.verify()
    wanted = encoder.width, encoder.height, "yuv420p", encoder.colorspace, ColorRange.MPEG
    found = picture.width, picture.height, picture.format.name, picture.colorspace, picture.color_range
    if found != wanted:
        picture = picture.reformat(
            encoder.width,
            encoder.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709 if encoder.colorspace == _BT709 else Colorspace.ITU601,
            dst_color_range=ColorRange.MPEG,
        )
    picture.time_base = encoder.time_base or TIME_BASE
    picture.pts = round(time_s / picture.time_base)
    return picture
