"""A 1080p30 camera with `video.idle = "keyframes"`, where someone is in view for 8 s of every 80.

The room is that of `idle`: noisy, at a constant 4 Mbit/s, with a keyframe a second. The baselines are timed
on each of the two scenes, and weighted. The daemon is watched for one whole round. For `--peers`, see
`whole_daemon`.
"""

import tempfile
from itertools import islice

import av
from whole_daemon import decoding_alone, peers_option, report, running, usual_script

from foveate.bus.messages import Tracks
from support.empty_room import looping_clip
from support.full_hd import FPS, FRAMES

SCENES = ["empty"] * 2 + ["walk"] + ["empty"] * 7


def join_scenes(path):
    with av.open(path, "w") as joined:
        stream = None
        for turn, name in enumerate(SCENES):
            with av.open(looping_clip(name)) as scene:
                stream = stream or joined.add_stream_from_template(scene.streams.video[0])
                for number, packet in enumerate(islice(scene.demux(), FRAMES), turn * FRAMES):
                    packet.pts = packet.dts = round(number / FPS / packet.time_base)
                    packet.stream = stream
                    joined.mux(packet)


def weighted(measure):
    return sum(measure(looping_clip(name)) * SCENES.count(name) for name in set(SCENES)) / len(SCENES)


def main(peers):
    floor = weighted(lambda path: decoding_alone(path))
    usual = weighted(lambda path: usual_script(path, peers))
    print(f"Decoding alone {floor:.1%} of a core, the usual script {usual:.1%}. Goal: 0.25 × the script")
    with tempfile.NamedTemporaryFile(suffix=".mp4") as file:
        join_scenes(file.name)
        with running(file.name, "digital", settings="video.idle = 'keyframes'") as daemon:
            daemon.wait(Tracks, lambda message: message.idle_s)  # The start is no part of a day's cost.
            report("the digital crop", daemon, floor, usual, len(SCENES) * FRAMES // FPS)


if __name__ == "__main__":
    main(peers_option(__doc__))
