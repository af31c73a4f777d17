import av

from foveate.video import packet_buffer
from foveate.video.packet_buffer import CodedStream, PacketBuffer

S = 10**9


def filled(keep_s, seconds, key_every=2, stream=None, buffer=None):
    """A packet of 100 bytes each second."""
    buffer, stream = buffer or PacketBuffer(), stream or CodedStream("h264", b"", 1.0)
    buffer.keep(keep_s)
    for second in seconds:
        packet = av.Packet(bytes(100))
        packet.is_keyframe = second % key_every == 0
        buffer.add(stream, packet, second * S)
    return buffer


def held(buffer, number=0):
    return [packet.arrival_ns // S for packet in buffer.read(number)]


def test_it_holds_nothing_until_asked_nor_any_uncompressed_video():
    assert not held(filled(None, range(9)))
    assert not held(filled(5, range(9), stream=CodedStream("rawvideo", b"", 1.0, kept=False)))


def test_it_reaches_back_to_a_keyframe_however_far_apart_they_are():
    assert held(filled(3, range(11))) == [6, 7, 8, 9, 10]
    assert held(filled(3, range(40), key_every=20)) == list(range(20, 40))
    assert held(filled(0, range(12), key_every=5)) == [10, 11]


def test_a_reader_starts_at_a_keyframe_and_is_given_each_packet_once():
    buffer = filled(60, range(9))
    assert held(buffer, buffer.keyframe_before(5 * S)) == [4, 5, 6, 7, 8]
    assert held(buffer, buffer.keyframe_before(-S))[0] == 0
    assert not buffer.read(buffer.read(0)[-1].number + 1)


def test_a_new_connection_counts_from_its_first_keyframe():
    assert held(filled(60, range(5, 8), buffer=filled(60, range(3)))) == [0, 1, 2, 6, 7]


def test_a_group_too_large_to_hold_is_dropped_whole(monkeypatch):
    monkeypatch.setattr(packet_buffer, "MAX_BYTES", 1000)
    assert held(filled(60, range(19), key_every=20)) == []
    assert held(filled(60, range(23), key_every=20)) == [20, 21, 22]
