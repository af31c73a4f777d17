"""Small colour patches cut from a frame, at a cost that depends on the patch and hardly on the frame."""

import numpy as np
from numpy import uint16 as u16
from numpy import uint32 as u32
from numpy import uint64 as u64
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.jit import kernel
from foveate.video.colours import yuv_to_bgr_matrix
from foveate.video.frame import Frame, Pixels

_ONE = 256
"""Tap weights are integers out of this."""


def patch(frame: Frame, box: Box, width: int, height: int) -> Pixels:
    """The part of `frame` in `box`, resampled to a `width` × `height` BGR image.

    Every pixel blends four of the source: its neighbours when enlarging, and one from each quarter of its
    footprint when shrinking. Beyond the picture the edge pixels repeat. Raises TornFrameError.
    """
    out = np.empty((height, width, 3), np.uint8)
    area = (float(box[0]), float(box[1]), float(box[2]), float(box[3]))
    size = (frame.width, frame.height)
    if frame.colours == "bgr":
        _sample_bgr(read_only(frame.planes[0]), size, area, out)
    else:
        y, u, v = map(read_only, frame.planes)
        _sample_yuv(y, u, v, size, frame.chroma_shift, area, yuv_to_bgr_matrix(frame.colours), out)
    frame.verify()
    return out


def read_only(plane: Pixels) -> Pixels:
    """Numba would compile a second copy of each kernel for writable planes."""
    if not plane.flags.writeable:
        return plane
    view = plane.view()
    view.setflags(write=False)
    return view


@kernel
def _taps(start: float, length: float, count: int, limit: int, stride: int) -> NDArray[np.uint32]:
    """For each of `count` pixels along one axis: two source offsets, and the second's weight."""
    taps = np.empty((count, 3), np.uint32)
    step = length / count
    spread = max(step / 4 - 0.5, 0.0)
    for i in range(count):
        centre = min(max(start + (i + 0.5) * step - 0.5, 0.0), limit - 1.0)
        # Clamped again as integers, so that not even a NaN can lead outside the plane.
        first = min(max(int(centre - spread), 0), limit - 1)
        second = min(max(int(centre + spread) + 1, 0), limit - 1)
        taps[i, 0] = first * stride
        taps[i, 1] = second * stride
        taps[i, 2] = int((centre - first) / max(second - first, 1) * _ONE + 0.5)
    return taps


@kernel
def _blend(plane: Pixels, top: int, bottom: int, down: int, left: int, right: int, across: int) -> int:
    """Bilinear interpolation. Offsets are unsigned, which spares the test for a negative index."""
    a, b = np.int64(plane[top + left]), np.int64(plane[top + right])
    c, d = np.int64(plane[bottom + left]), np.int64(plane[bottom + right])
    upper = a * _ONE + (b - a) * across
    lower = c * _ONE + (d - c) * across
    return (upper * _ONE + (lower - upper) * down + _ONE * _ONE // 2) >> 16  # type: ignore[return-value]


@kernel
def _sample_bgr(
    image: Pixels, size: tuple[int, int], area: tuple[float, float, float, float], out: Pixels
) -> None:
    height, width, channels = out.shape
    columns = _taps(area[0], area[2], width, size[0], channels)
    rows = _taps(area[1], area[3], height, size[1], image.strides[0])
    source = image.reshape(image.size)
    for j in range(height):
        top, bottom, down = rows[j, 0], rows[j, 1], rows[j, 2]
        for i in range(width):
            left, right, across = columns[i, 0], columns[i, 1], columns[i, 2]
            for c in range(3):
                skip = np.uint32(c)
                out[j, i, c] = _blend(source, top, bottom, down, left + skip, right + skip, across)


@kernel
def _resample(plane: Pixels, columns: NDArray[np.uint32], rows: NDArray[np.uint32], out: Pixels) -> None:
    """`_blend` for a whole plane in two steps. The first mixes two runs of memory, which is vectorised."""
    first, last = u32(columns[:, :2].min()), u32(columns[:, :2].max())
    lefts, rights, weights = columns[:, 0] - first, columns[:, 1] - first, columns[:, 2].copy()
    mixed = np.empty(int(last) - int(first) + 1, np.uint16)
    for j in range(len(rows)):
        top, bottom = u64(rows[j, 0] + first), u64(rows[j, 1] + first)
        down, up = u16(rows[j, 2]), u16(_ONE - rows[j, 2])
        for k in range(len(mixed)):
            mixed[k] = u16(plane[top + u64(k)]) * up + u16(plane[bottom + u64(k)]) * down
        line = out[j * len(columns) :]
        for i in range(len(columns)):
            total = u32(mixed[lefts[i]]) * u32(_ONE - weights[i]) + u32(mixed[rights[i]]) * weights[i]
            line[i] = u32(total + u32(_ONE * _ONE // 2)) >> 16


@kernel
def _sample_yuv(
    y: Pixels,
    u: Pixels,
    v: Pixels,
    size: tuple[int, int],
    shift: tuple[int, int],
    area: tuple[float, float, float, float],
    matrix: NDArray[np.float32],
    out: Pixels,
) -> None:
    height, width, channels = out.shape
    planar = np.empty((channels, height * width), np.uint8)
    for c in range(channels):
        plane = y if c == 0 else u if c == 1 else v
        wide, tall = (1, 1) if c == 0 else (1 << shift[0], 1 << shift[1])
        columns = _taps(area[0] / wide, area[2] / wide, width, -(-size[0] // wide), plane.strides[1])
        rows = _taps(area[1] / tall, area[3] / tall, height, -(-size[1] // tall), plane.strides[0])
        _resample(plane.reshape(plane.size), columns, rows, planar[c])
    transform(planar, matrix)
    packed = out.reshape(out.size)
    for i in range(height * width):
        packed[3 * i], packed[3 * i + 1], packed[3 * i + 2] = planar[0, i], planar[1, i], planar[2, i]


@kernel
def transform(pixels: Pixels, matrix: NDArray[np.float32]) -> None:
    """Apply a 3×4 colour matrix to each column."""
    source = pixels.copy()
    for c in range(len(pixels)):
        first, second, third, offset = (
            matrix[c, 0],
            matrix[c, 1],
            matrix[c, 2],
            matrix[c, 3] + np.float32(0.5),
        )
        for i in range(pixels.shape[1]):
            value = first * source[0, i] + second * source[1, i] + third * source[2, i] + offset
            pixels[c, i] = np.int32(min(max(value, np.float32(0)), np.float32(255)))
