"""Test pictures that carry known colours and their own number, and clips of them."""

from fractions import Fraction

import av
import cv2
import numpy as np

from foveate.video.convert import to_bgr

COLOURS = [(40, 40, 220), (50, 200, 40), (210, 60, 30), (120, 150, 205), (20, 20, 20), (235, 235, 235)]
_BITS = 12
_ENCODER_OPTIONS = {
    "libx264": {"preset": "ultrafast", "tune": "zerolatency"},
    "libx265": {"preset": "ultrafast", "tune": "zerolatency", "x265-params": "log-level=none:pools=none"},
}
_COLORSPACES = {"bt601": (6, "ITU601"), "bt709": (1, "ITU709")}


def card(number, width=192, height=144):
    """Colour bars above, moving grain in the middle, and the number in binary below."""
    bits = [[255 * (number >> bit & 1)] * 3 for bit in range(_BITS)]
    rows = np.array([np.repeat(COLOURS, 2, axis=0), [[128] * 3] * _BITS, bits], np.uint8)
    image = cv2.resize(rows, (width, height), interpolation=cv2.INTER_NEAREST)
    grain = image[height // 3 : height * 2 // 3]
    grain[:] = np.random.default_rng(number).integers(90, 166, (*grain.shape[:2], 1))
    return image


def still_scene(count, moving=(), size=(128, 96)):
    """Noisy pictures of one scene. In those whose numbers are in `moving`, a striped block crosses it."""
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.integers(60, 190, (6, 8, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    images = [cv2.add(scene, rng.integers(0, 4, scene.shape, np.uint8)) for _ in range(count)]
    for step, number in enumerate(moving):
        images[number][20:80, 2 * step : 2 * step + 30] = rng.integers(0, 255, (60, 1, 3), np.uint8)
    return images


def number_in(frame):
    cells = to_bgr(frame, 3 * _BITS, 9)[7, 1::3, 1]
    return sum(1 << bit for bit, value in enumerate(cells) if value > 128)


def colour_error(image):
    """The worst error of any channel in the middle of a bar."""
    height, width = image.shape[:2]
    found = [image[height // 6, (2 * bar + 1) * width // 12] for bar in range(len(COLOURS))]
    return int(np.abs(np.array(found, int) - COLOURS).max())


def add_encoder(container, codec, size, *, pix_fmt=None, fps=30, colours=None, **options):
    stream = container.add_stream(codec, fps, options=_ENCODER_OPTIONS.get(codec, {}) | options)
    stream.width, stream.height = size
    stream.pix_fmt = pix_fmt or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
    stream.codec_context.thread_count = 1
    if colours:
        stream.codec_context.colorspace = _COLORSPACES[colours[:5]][0]
        stream.codec_context.color_range = 2 if colours.endswith("full") else 1
    return stream


def encode(stream, image, pts, colours=None, keyframe=False):
    full = stream.pix_fmt.startswith(("yuvj", "gray")) or (colours or "").endswith("full")
    picture = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(
        format=stream.pix_fmt,
        dst_colorspace=_COLORSPACES[(colours or "bt601")[:5]][1],
        dst_color_range="JPEG" if full else "MPEG",
    )
    picture.pts, picture.time_base = pts, 1 / Fraction(stream.codec_context.framerate)
    if keyframe:
        picture.pict_type = av.video.frame.PictureType.I
    return stream.encode(picture)


def write_clip(
    path, images=10, codec="libx264", *, muxer=None, prepare=None, colours=None, keyframes=(), **settings
):
    """`images` is a list of pictures, or a number of cards. `prepare` may adjust the stream."""
    images = [card(number) for number in range(images)] if isinstance(images, int) else images
    with av.open(f"file:{path}", "w", container_options=muxer) as container:
        stream = add_encoder(container, codec, images[0].shape[1::-1], colours=colours, **settings)
        if prepare:
            prepare(stream)
        for number, image in enumerate(images):
            container.mux(encode(stream, image, number, colours, number in keyframes))
        container.mux(stream.encode(None))
    return path
