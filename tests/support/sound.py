"""Clips in which a beep sounds while the picture flashes, and how far apart the two are in a file."""

from fractions import Fraction

import av
import numpy as np

BEEP_S = 0.2


def write_beeps(
    path, seconds, beeps_s, codec="aac", *, rate=44_100, fps=10, start_s=0, picture_from_s=0, gap=()
):
    """No sound is stored between the two times of `gap`. The file's clock begins at `start_s`."""
    layout, samples = "mono" if rate == 8000 else "stereo", rate // fps
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", fps, options={"preset": "ultrafast", "tune": "zerolatency"})
        video.width, video.height, video.thread_count = 32, 32, 1
        sound = container.add_stream(codec, rate, layout=layout)
        sound.metadata["language"] = "fin"
        beep = np.repeat(
            20_000 * np.sin(np.arange(samples) * 2 * np.pi * 1000 / rate), sound.layout.nb_channels
        )
        levels, first = (
            {True: beep.astype(np.int16), False: np.zeros(len(beep), np.int16)},
            round(start_s * fps),
        )
        loud = {round(at_s * fps) + number for at_s in beeps_s for number in range(round(BEEP_S * fps))}
        for number in range(round(seconds * fps)):
            if number >= picture_from_s * fps:
                grey = np.full((48, 32), 128, np.uint8)
                grey[:32] = 230 if number in loud else 30
                picture = av.VideoFrame.from_ndarray(grey, format="yuv420p")
                picture.pts, picture.time_base = first + number, Fraction(1, fps)
                container.mux(video.encode(picture))
            if not (gap and gap[0] <= number / fps < gap[1]):
                piece = av.AudioFrame.from_ndarray(levels[number in loud][None], "s16", layout)
                piece.sample_rate, piece.time_base = rate, Fraction(1, rate)
                piece.pts = (first + number) * samples
                container.mux(sound.encode(piece))
        container.mux([*video.encode(None), *sound.encode(None)])
    return path


def beeps_and_flashes(path):
    """When each begins, on the file's own clock."""
    beeps, flashes, loud_s, bright = [], [], -9.0, False
    with av.open(str(path)) as container:
        for packet in container.demux():
            for frame in packet.decode():
                if isinstance(frame, av.VideoFrame):
                    was, bright = (
                        bright,
                        memoryview(frame.planes[0])[frame.planes[0].line_size * 20 + 20] > 128,
                    )
                    time_s = (
                        float(frame.dts * frame.time_base) if container.format.name == "avi" else frame.time
                    )
                    flashes += [time_s] * (bright and not was)
                    continue
                values = frame.to_ndarray()[0][:: 1 if frame.format.is_planar else frame.layout.nb_channels]
                full = np.iinfo(values.dtype).max if values.dtype.kind == "i" else 1
                if len(loud := np.flatnonzero(np.abs(values) > 0.3 * full)):
                    time_s = frame.time + loud[0] / frame.sample_rate
                    beeps += [time_s] * int(time_s - loud_s > 0.15)
                    loud_s = time_s
    return np.array(beeps), np.array(flashes)


def lags_s(path):
    beeps, flashes = beeps_and_flashes(path)
    assert len(beeps) == len(flashes), (beeps, flashes)
    return beeps - flashes
