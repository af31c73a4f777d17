import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.video.live.access_units import AccessUnitAssembler

START = b"\0\0\0\1"
FRAGMENT = 100
HEADERS = {
    "h264": {"key": b"\x65", "slice": b"\x41", "parameters": b"\x67", "filler": b"\x0c"},
    "hevc": {"key": b"\x26\1", "slice": b"\2\1", "parameters": b"\x42\1", "filler": b"\x4c\1"},
}


def payloads(codec, sizes, key=False):
    """One picture as FFmpeg unwraps it from RTP, with a slice of each size."""
    headers = HEADERS[codec]
    parts = [START + headers["parameters"] + b"abc"] if key else []
    for index, size in enumerate(sizes):
        body = (b"\x40" if index else b"\x80") + b"x" * (size - 1)
        first, *rest = (body[at : at + FRAGMENT] for at in range(0, size, FRAGMENT))
        parts += [START + headers["key" if key else "slice"] + first, *rest]
    return parts


def proven(codec, slices=1):
    assembler = AccessUnitAssembler(codec)
    for number in range(40):
        for payload in payloads(codec, [250] * slices, key=number == 0):
            assembler.add(payload, number)
    return assembler


@given(
    st.sampled_from(list(HEADERS)),
    st.integers(1, 4),
    st.lists(st.tuples(st.integers(1, 4 * FRAGMENT), st.booleans()), min_size=1, max_size=20),
)
def test_pictures_come_whole_and_wait_only_if_their_end_is_in_doubt(codec, slices, pictures):
    assembler, expected, found = proven(codec, slices), [], []
    for number, (size, key) in enumerate(pictures, 100):
        parts = payloads(codec, [size] * slices, key)
        expected.append((b"".join(parts), number, key))
        found += [picture for part in parts for picture in assembler.add(part, number)]
        assert found == (expected if size % FRAGMENT else expected[:-1])


@pytest.mark.parametrize("codec", HEADERS)
@pytest.mark.parametrize("stamped", [True, False])
def test_a_camera_that_varies_its_slices_is_never_guessed_at(codec, stamped):
    assembler = AccessUnitAssembler(codec)
    pictures = [payloads(codec, [250] * (1 + (number % 10 == 9))) for number in range(100)]
    found = [
        p.data for n, parts in enumerate(pictures) for part in parts for p in assembler.add(part, n * stamped)
    ]
    assert found == [b"".join(parts) for parts in pictures[:-1]]


@pytest.mark.parametrize("codec", HEADERS)
def test_one_wrong_guess_is_the_last_and_loses_no_byte(codec):
    assembler = proven(codec)
    pictures = [payloads(codec, sizes) for sizes in ([250, 250], [250], [250], [250, 250], [250], [250])]
    found = [
        p.data for n, parts in enumerate(pictures) for part in parts for p in assembler.add(part, 100 + n)
    ]
    assert [found[0] + found[1], *found[2:]] == [b"".join(parts) for parts in pictures[:-1]]


@pytest.mark.parametrize("codec", HEADERS)
def test_filler_after_a_picture_is_no_wrong_guess(codec):
    assembler = proven(codec)
    for number in range(100, 104):
        (picture,) = (found for part in payloads(codec, [250]) for found in assembler.add(part, number))
        assert picture.pts == number
        assert not assembler.add(START + HEADERS[codec]["filler"] + b"\xff" * FRAGMENT, number)
        assert not assembler.add(b"\xff" * 7, number)


def test_a_picture_without_end_is_not_hoarded():
    assembler = AccessUnitAssembler("h264")
    for _ in range(100):
        assembler.add(b"x" * (1 << 20), 0)
    (picture,) = assembler.add(payloads("h264", [9])[0], 0) + assembler.add(payloads("h264", [9])[0], 1)
    assert len(picture.data) < 34 << 20
