"""A noisy 1080p30 room as a network camera would code it, with a keyframe a second. Made once, and cached."""

import io
import math
import tempfile
from functools import cache, lru_cache
from itertools import chain
from random import Random

import av
import numpy as np

from foveate import paths
from foveate.sim.art.appearance import random_appearances
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim, Optics
from foveate.sim.routes import Route
from foveate.sim.scenarios import scenario
from foveate.sim.scene import Person, Scene
from support.full_hd import FPS, FRAMES, repeat

GROUP = FPS
PHASES = 10
"""Each walk is coded this many times, so that it begins at every point between two keyframes."""
LEAD_GROUPS = 5
APPROACH_FRAMES = 15
"""A walk begins out of sight, this long before the middle of the face enters the picture."""

_OPTICS, _AIM = Optics(width=1920, height=1080, noise=3, distortion=0), Aim(view_deg=65)
_RATES = {
    "constant": {"b": "4M", "maxrate": "4M", "bufsize": "4M", "nal-hrd": "cbr"},
    "variable": {"crf": "26"},
}
_WATCHED_S = {"constant": 1.8, "variable": 1.1}


def looping_clip(name):
    """Eight seconds of the scenario `empty` or `walk`, eight times over, at a constant 4 Mbit/s."""

    def make():
        camera = SimulatedCamera(scenario(name, 1), _OPTICS)
        return _coded((_shoot(camera, n) for n in range(FRAMES)), "constant", "matroska")

    def repeated():
        with tempfile.NamedTemporaryFile(suffix=".mp4") as file:
            repeat(_cached(f"{name}.mkv", make), 8, file.name)
            return file.read()

    return _cached(f"{name}.mp4", repeated)


def entrance(rate, trial):
    """Bare H.264 of the empty room and of someone who walks in, and the frame in which their face enters."""
    walk, wait = trial // PHASES, 1 + trial % PHASES * GROUP // PHASES
    count = APPROACH_FRAMES + round(_WATCHED_S[rate] * FPS)
    lead = _cached(f"{rate}-lead.h264", lambda: _coded(_empty(GROUP, LEAD_GROUPS * GROUP), rate))
    entry = _cached(
        f"{rate}-{trial}.h264", lambda: _coded(chain(_empty(-GROUP, wait), _walk(walk, count)), rate)
    )
    return lead.read_bytes() + entry.read_bytes(), LEAD_GROUPS * GROUP + wait + APPROACH_FRAMES


def _cached(name, make):
    path = paths.cache_dir() / "benchmarks/idle" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".draft").write_bytes(make())
        path.with_suffix(".draft").rename(path)
    return path


@cache
def _empty_camera():
    return SimulatedCamera(Scene(), _OPTICS)


@lru_cache(2 * GROUP)
def _empty_picture(number):
    return _shoot(_empty_camera(), number + GROUP)


def _empty(first, count):
    return map(_empty_picture, range(first, first + count))


@lru_cache(1)
def _walk(seed, count):
    """From either side, 2.5 to 4.5 m away, at 1 to 1.4 m/s."""
    rng, side = Random(seed), (-1) ** seed
    distance_m = rng.uniform(2.5, 4.5)
    route = Route(side * 65, distance_m).walk_to(-side * 20, math.degrees(rng.uniform(1, 1.4) / distance_m))
    camera = SimulatedCamera(Scene((Person(random_appearances(rng, 1)[0], route),)), _OPTICS)
    enters = next(n for n in range(20 * FPS) if camera.truth(n / FPS, _AIM)[0].box)
    return [_shoot(camera, enters - APPROACH_FRAMES + n) for n in range(count)]


def _shoot(camera, number):
    planes = camera.shoot(number / FPS, _AIM).planes
    return np.concatenate([plane.ravel() for plane in planes]).reshape(-1, _OPTICS.width)


def _coded(pictures, rate, container_format="h264"):
    """The encoder first settles on a second of the empty room, so that no joint gives anything away."""
    options = {"preset": "superfast", "tune": "zerolatency", "g": str(GROUP), "sc_threshold": "0"}
    with av.open(data := io.BytesIO(), "w", container_format) as container:
        stream = container.add_stream("libx264", FPS, options=options | _RATES[rate])
        stream.width, stream.height, stream.codec_context.thread_count = _OPTICS.width, _OPTICS.height, 1
        for number, picture in enumerate(chain(_empty(0, GROUP), pictures)):
            packets = stream.encode(av.VideoFrame.from_ndarray(picture, format="yuv420p"))
            container.mux(packets if number >= GROUP else [])
        container.mux(stream.encode(None))
    return data.getvalue()
