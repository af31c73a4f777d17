import multiprocessing
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from foveate.bus.messages import FrameNotice
from foveate.bus.ring import SHM, SLOTS, RingReader, RingWriter
from foveate.daemon.shared_memory import RingAllocator
from foveate.video.frame import Frame, TornFrameError


@pytest.fixture
def rings(tmp_path):
    rings = RingAllocator(tmp_path, None)
    yield rings
    rings.close()


@pytest.fixture
def writer(rings):
    return RingWriter(lambda size: rings.reserve("capture/main", size))


def flat(value, width=64, height=48):
    shapes = [(height, width), (height // 2, width // 2), (height // 2, width // 2)]
    return Frame(tuple(np.full(shape, value % 256, np.uint8) for shape in shapes), width, height, "bt709")


def notice(ring, generation, ticket):
    return FrameNotice(
        frame=0, ready_ns=0, width=0, height=0, ring=ring, generation=generation, ticket=ticket
    )


@pytest.mark.parametrize("colours", ["bgr", "bt601-full"])
def test_a_frame_comes_out_as_it_went_in(writer, colours):
    random = np.random.default_rng(1)
    shapes = [(33, 47, 3)] if colours == "bgr" else [(33, 64), (33, 32), (33, 32)]
    planes = tuple(random.integers(0, 256, shape, np.uint8) for shape in shapes)
    frame = RingReader().frame(notice(*writer.write(Frame(planes, 47, 33, colours, (1, 0), 1.09))))
    assert (frame.width, frame.height, frame.colours) == (47, 33, colours)
    assert (frame.chroma_shift, frame.pixel_aspect) == ((1, 0), 1.09)
    assert all(
        np.array_equal(a, b) and not a.flags.writeable for a, b in zip(frame.planes, planes, strict=True)
    )


def test_frames_stay_right_as_the_ring_wraps(writer):
    reader = RingReader()
    for value in range(3 * SLOTS):
        assert reader.frame(notice(*writer.write(flat(value)))).planes[2][-1, -1] == value


def test_a_lapped_reader_is_told_before_its_slot_is_touched(writer):
    first = notice(*writer.write(flat(7)))
    frame = RingReader().frame(first)
    for _ in range(SLOTS - 2):
        writer.write(flat(9))
    frame.verify()
    writer.write(flat(9))
    assert (frame.planes[0] == 7).all()
    with pytest.raises(TornFrameError):
        frame.verify()
    with pytest.raises(TornFrameError):
        RingReader().frame(first)


def test_a_new_size_starts_a_new_generation_and_frees_the_old(writer):
    reader = RingReader()
    small = writer.write(flat(1))
    held = reader.frame(notice(*small))
    large = writer.write(flat(2, 128, 96))
    assert large.generation > small.generation and not (SHM / small.ring).exists()
    assert reader.frame(notice(*large)).width == 128
    assert (held.planes[0] == 1).all()
    with pytest.raises(TornFrameError):
        reader.frame(notice(*small))


def test_a_deleted_segment_is_rebuilt(writer):
    (SHM / writer.write(flat(1)).ring).unlink()
    assert RingReader().frame(notice(*writer.write(flat(2)))).planes[0][0, 0] == 2


def test_an_outside_reader_that_exits_leaves_the_segment(writer):
    placed = writer.write(flat(5))
    program = (
        "from foveate.bus.messages import FrameNotice; from foveate.bus.ring import RingReader;"
        f"print(RingReader().frame({notice(*placed)!r}).planes[0][0, 0])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "5\n"
    assert (SHM / placed.ring).exists()


def test_a_slow_reader_under_a_fast_writer_never_accepts_a_torn_frame(writer):
    frames = [flat(value, 640, 480) for value in range(256)]
    placed = writer.write(frames[1])
    shared = multiprocessing.RawValue("q", 1)
    if not (pid := os.fork()):
        while True:
            shared.value = writer.write(frames[(shared.value + 1) % 256]).ticket
    reader, random, seen = RingReader(), np.random.default_rng(0), Counter()
    try:
        while seen["accepted"] < 200 or seen["really torn"] < 20:
            ticket = shared.value
            try:
                frame = reader.frame(notice(placed.ring, placed.generation, ticket))
            except TornFrameError:
                continue
            copies = [frame.planes[0][::4].copy() for _ in range(random.choice([1, 1, 1, 5, 100]))]
            right = (copies[-1] == ticket % 256).all()
            if frame.intact():
                assert right
                seen["accepted"] += 1
            elif not right:
                seen["really torn"] += 1
    finally:
        os.kill(pid, 9)
        os.waitpid(pid, 0)
