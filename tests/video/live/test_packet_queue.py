from types import SimpleNamespace

import av

from foveate.video.live.packet_queue import PacketQueue, ReceivedPacket


def fill(packets, kinds, codec="h264", size=10):
    """`kinds` has an I for each keyframe. Packets arrive 0.1 s apart."""
    connection = SimpleNamespace(decoder=av.CodecContext.create(codec, "r"))
    for number, kind in enumerate(kinds):
        packet = SimpleNamespace(pts=number, size=size, is_keyframe=kind == "I")
        packets.put(ReceivedPacket(connection, packet, number * 100_000_000, None))
    return packets


def drained(packets):
    taken = [packets.take() for _ in range(len(packets) + 1)]
    return [received.packet.pts for received, _ in taken if received], sum(dropped for _, dropped in taken)


def test_joining_starts_at_a_keyframe_and_jitter_loses_nothing():
    assert drained(fill(PacketQueue(), "ppIppIp")) == ([2, 3, 4, 5, 6], 0)


def test_a_keyframe_cuts_a_backlog_short():
    assert drained(fill(PacketQueue(), "IpppppppppIp")) == ([10, 11], 10)


def test_of_independent_pictures_only_the_newest_is_kept():
    assert drained(fill(PacketQueue(), "pppp", "mjpeg")) == ([3], 3)


def test_memory_is_bounded_and_decoding_resumes_at_a_keyframe():
    assert drained(fill(PacketQueue(), "Ipppppp", size=20 << 20)) == ([], 7)
    assert drained(fill(PacketQueue(), "IppppppIp", size=20 << 20)) == ([7, 8], 7)


def test_a_stream_without_keyframes_is_decoded_in_the_end():
    assert drained(fill(PacketQueue(), "p" * 103))[0] == [101, 102]


def test_a_new_connection_drops_what_the_last_one_left():
    assert drained(fill(fill(PacketQueue(), "Ipp"), "pI")) == ([1], 3)
