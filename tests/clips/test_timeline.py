import random

import pytest

from foveate.clips.timeline import TICKS_PER_S, ClipTimeline
from foveate.video.packet_buffer import CodedPacket, CodedStream

MS = 10**6


def placed(stamps_ms):
    """The times of showing in ms, for packets that arrive every 100 ms."""
    timeline, stream = ClipTimeline(), CodedStream("h264", b"", 1.0)
    packets = [
        CodedPacket(n, stream, b"", ms and ms * MS, n * 100 * MS, not n) for n, ms in enumerate(stamps_ms)
    ]
    return [times and times[0] * 1000 // TICKS_PER_S for times in map(timeline.place, packets)]


@pytest.mark.parametrize(
    ("stamps_ms", "shown_ms"),
    [
        ([5000, 5040, 5200], [0, 40, 200]),
        ([5000, 5300, 5100, 5200, 5400], [0, 300, 100, 200, 400]),
        ([5000, 4800, 4900, 5100], [0, None, None, 100]),
        ([None, None, None], [0, 100, 200]),
        ([7, 7, 7], [0, 100, 200]),
        ([9000, 9040, 40, 80], [0, 40, 140, 180]),
        ([10, 50, 10**9, 10**9 + 40], [0, 40, 140, 180]),
    ],
    ids=["own spacing", "b-frames", "open group", "none", "stuck", "set back", "leap"],
)
def test_timestamps_are_kept_where_they_make_sense_and_arrival_serves_elsewhere(stamps_ms, shown_ms):
    assert placed(stamps_ms) == shown_ms


@pytest.mark.parametrize("seed", range(20))
def test_any_timestamps_give_times_that_mp4_accepts(seed):
    dice, timeline, stream = random.Random(seed), ClipTimeline(), CodedStream("h264", b"", 1.0)
    stamp_ns, arrival_ns, times = 0, 0, []
    for number in range(300):
        stamp_ns += dice.choice([0, 1, 40 * MS, 120 * MS, -40 * MS, -3000 * MS, 2**50, -(2**50)])
        arrival_ns += dice.choice([0, 40 * MS, 900 * MS])
        stream = stream if dice.random() < 0.95 else CodedStream("h264", b"", 1.0)
        pts_ns = stamp_ns if dice.random() < 0.9 else None
        times.append(timeline.place(CodedPacket(number, stream, b"", pts_ns, arrival_ns, True)))
    shown, decoded = zip(*filter(None, times), strict=True)
    assert list(decoded) == sorted(set(decoded)) and len(set(shown)) == len(shown) > 200
    assert all(dts <= pts for pts, dts in zip(shown, decoded, strict=True))
    assert max(shown) / TICKS_PER_S < arrival_ns / 1e9 + 2 * len(shown)
