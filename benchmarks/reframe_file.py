"""`foveate track --reframe` on 1080p beside a plain PyAV transcode with the same encoder settings.

With `--hour`: its memory and the lag of its sound over an hour, in a tiny picture.
"""

import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from foveate.video.encoding import CRF, PRESET
from support.full_hd import FPS, FRAMES, clip

REPEATS = 2
SCENES = {"walk": "a walker before a fixed camera", "handheld": "a face before a moving camera"}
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


def timed(*command):
    """Seconds on the clock and of the processor, and the peak memory in MB."""
    start_s = time.monotonic()
    with subprocess.Popen([sys.executable, *map(str, command)], stderr=subprocess.PIPE) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, said
    return time.monotonic() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def reframe(path, folder, *options):
    return timed("-m", "foveate", "track", path, "--reframe", "--video", folder / "framed.mp4", *options)


def speed(folder, scenes):
    for name in scenes:
        path, shows = clip(name, REPEATS), SCENES[name]
        floor_s, floor_cpu_s, _ = timed("-c", TRANSCODE, path, folder / "plain.mp4")
        took_s, cpu_s, peak_mb = reframe(path, folder)
        print(f"{REPEATS * FRAMES // FPS} s of {shows}: transcode {floor_s:.1f} s, CPU {floor_cpu_s:.1f} s")
        cpu = f"CPU {cpu_s:.1f} s = {cpu_s / floor_cpu_s:.2f}×"
        print(f"  reframe {took_s:.1f} s = {took_s / floor_s:.2f}×, {cpu}, {peak_mb:.0f} MB", flush=True)


def hour(folder):
    sound = runpy.run_path(str(Path(__file__).parents[1] / "tests/support/sound.py"))
    for codec, minutes in ("aac", 5), ("aac", 60), ("pcm_alaw", 60):
        seconds = 60 * minutes
        source = sound["write_beeps"](
            folder / "a.mov", seconds, range(1, seconds, 299), codec, rate=8000, fps=5
        )
        _, cpu_s, peak_mb = reframe(source, folder, "--box", "8,8,8,8")
        lags_ms = 1000 * sound["lags_s"](folder / "framed.mp4")
        lag = f"{len(lags_ms)} beeps lag by {lags_ms.min():.1f} to {lags_ms.max():.1f} ms"
        print(f"{minutes} min of {codec}: {lag}, {peak_mb:.0f} MB, CPU {cpu_s:.0f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        hour(Path(folder)) if "--hour" in sys.argv else speed(Path(folder), sys.argv[1:] or SCENES)
