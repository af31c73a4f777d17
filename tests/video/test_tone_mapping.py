import av
import numpy as np
import pytest

from foveate.video.convert import to_bgr
from foveate.video.files.reader import VideoFile
from support.video import COLOURS, add_encoder

BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def pq(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg(nits):
    scene = (nits / 1000) ** (1 / 1.2)
    high = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)


def shown(path, nits, curve, transfer, rotation=0):
    """How bars of this light, in BT.709's red, green and blue, come out of an HDR file."""
    signal = curve(nits @ BT709_TO_BT2020.T)
    luma = signal @ (0.2627, 0.6780, 0.0593)
    bars = (
        64 + 876 * luma,
        512 + 896 * (signal[:, 2] - luma) / 1.8814,
        512 + 896 * (signal[:, 0] - luma) / 1.4746,
    )
    picture = av.VideoFrame(32 * len(nits), 32, "yuv420p10le")
    for plane, values in zip(picture.planes, bars, strict=True):
        rows = np.frombuffer(plane, np.uint16).reshape(plane.height, -1)
        rows[:, : plane.width] = np.rint(values).repeat(plane.width // len(nits))
    with av.open(str(path), "w") as container:
        stream = add_encoder(container, "libx264", (picture.width, 32), pix_fmt="yuv420p10le", qp="0")
        encoder = stream.codec_context
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = 9, 9, transfer
        stream.set_display_rotation(rotation)
        container.mux([*stream.encode(picture), *stream.encode(None)])
    with VideoFile(path) as video:
        ((frame, _),) = video
    return np.rot90(to_bgr(frame), -rotation // 90)[16, 16::32, ::-1].astype(int)


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(("curve", "transfer"), [(pq, 16), (hlg, 18)])
def test_hdr_keeps_ordinary_colours_and_its_highlights(tmp_path, curve, transfer, rotation):
    colours = np.array(COLOURS) * 0.75
    found = shown(tmp_path / "a.mov", 203 * (colours / 255) ** 2.4, curve, transfer, rotation)
    assert np.abs(found - colours).max() <= 5
    greys = shown(tmp_path / "a.mov", np.outer((203, 400, 1000), (1, 1, 1)), curve, transfer, rotation)[:, 1]
    assert 220 < greys[0] < greys[1] < greys[2] < 255
