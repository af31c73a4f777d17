"""`foveate track --reframe` on 1080p beside a plain PyAV transcode with the same encoder settings.

With `--hour`: its memory and the lag of its sound over an hour, in a tiny picture.
"""

import runpy
import sys
import tempfile
from pathlib import Path

from track_file import SCENES, timed

from foveate.video.encoding import CRF, PRESET
from support.full_hd import FPS, FRAMES, clip

REPEATS = 2
TRANSCODE = f"""
import av, sys
with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as copy:
    video = source.streams.video[0]
    stream = copy.add_stream("libx264", video.average_rate, options={{"preset": "{PRESET}", "crf": "{CRF}"}})
    stream.width, stream.height, stream.bit_rate = video.width, video.height, 0
    video.thread_type, stream.thread_type, stream.thread_count = "AUTO", "FRAME", 0
    for picture in source.decode(video):
        picture.pict_type = 0
        copy.mux(stream.encode(picture))
    copy.mux(stream.encode(None))
"""


def reframe(path, folder, *options):
    return timed("-m", "foveate", "track", path, "--reframe", "--video", folder / "framed.mp4", *options)


def speed(folder, scenes):
    for name in scenes:
        path, shows = clip(name, REPEATS), SCENES[name]
        floor = timed("-c", TRANSCODE, path, folder / "plain.mp4")
        seconds = REPEATS * FRAMES // FPS
        print(f"{seconds} s of {shows}: transcode {floor.clock_s:.1f} s, CPU {floor.cpu_s:.1f} s")
        print(f"  reframe {reframe(path, folder).beside(floor)}", flush=True)


def hour(folder):
    sound = runpy.run_path(str(Path(__file__).parents[1] / "tests/support/sound.py"))
    for codec, minutes in ("aac", 5), ("aac", 60), ("pcm_alaw", 60):
        seconds = 60 * minutes
        source = sound["write_beeps"](
            folder / "a.mov", seconds, range(1, seconds, 299), codec, rate=8000, fps=5
        )
        _, cpu_s, peak_mb, _ = reframe(source, folder, "--box", "8,8,8,8")
        lags_ms = 1000 * sound["lags_s"](folder / "framed.mp4")
        lag = f"{len(lags_ms)} beeps lag by {lags_ms.min():.1f} to {lags_ms.max():.1f} ms"
        print(f"{minutes} min of {codec}: {lag}, {peak_mb:.0f} MB, CPU {cpu_s:.0f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        hour(Path(folder)) if "--hour" in sys.argv else speed(Path(folder), sys.argv[1:] or SCENES)
