"""H.264 clips for the benchmarks, at 8 Mbit/s for 1080p30, made once and kept in the cache folder."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2

from foveate import paths
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim, Optics
from foveate.sim.scenarios import scenario
from foveate.video.convert import to_bgr
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Pixels

FPS, FRAMES = 30, 240


def clip(name: str, repeats: int = 1, height: int = 1080) -> Path:
    """`handheld` is real footage, enlarged, in which all of the picture moves. Other names are scenarios."""
    path = paths.cache_dir() / "benchmarks" / f"{name}-{height}p-{repeats}.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft.mp4")
        size = height * 16 // 9, height
        if repeats == 1:
            _encode(_pictures(name, *size), draft, *size)
        else:
            repeat(clip(name, 1, height), repeats, draft)
        draft.rename(path)
    return path


def _pictures(name: str, width: int, height: int) -> Iterator[Pixels]:
    if name == "handheld":
        with VideoFile(Path(os.environ["FOVEATE_FOOTAGE"], "faces/David/video.mp4")) as video:
            for frame, _ in islice(video, 200, 200 + FRAMES):
                yield cv2.resize(to_bgr(frame)[20:200], (width, height), interpolation=cv2.INTER_CUBIC)
    else:
        camera = SimulatedCamera(scenario(name, 1), Optics(width=width, height=height))
        for number in range(FRAMES):
            yield to_bgr(camera.shoot(number / FPS, Aim(view_deg=65)))


def _encode(pictures: Iterator[Pixels], path: Path, width: int, height: int) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, options={"preset": "veryfast"})
        stream.width, stream.height, stream.bit_rate = width, height, round(8e6 * (height / 1080) ** 2)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        container.mux(stream.encode(None))


def repeat(source: Path, repeats: int, path: Path) -> None:
    with av.open(path, "w") as container:
        stream = None
        for turn in range(repeats):
            with av.open(source) as once:
                stream = stream or container.add_stream_from_template(once.streams.video[0])
                for packet in once.demux():
                    if packet.size:
                        shift = round(turn * FRAMES / FPS / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        container.mux(packet)
