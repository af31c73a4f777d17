"""Numbered packets for a packet buffer, and what a stored clip shows."""

import io

import av

from foveate.video.normalise import Normaliser
from foveate.video.packet_buffer import CodedStream
from support.video import add_encoder, card, encode, number_in

FPS = 10
S = 10**9


def visit_id(number):
    return f"20270102T150101123Z-door-{number}"


def coded(numbers, codec="libx264", size=(96, 48), **options):
    """A stream as a camera sends it over RTP, and its packets: one for each card, in decoding order."""
    with av.open(io.BytesIO(), "w", "null") as container:
        encoder = add_encoder(container, codec, size, fps=FPS, **{"g": "10"} | options)
        packets = [packet for number in numbers for packet in encode(encoder, card(number, *size), number)]
        packets += encoder.encode(None)
        name, tick_ns = encoder.codec_context.codec.canonical_name, float(packets[0].time_base) * 1e9
    for packet in packets:
        packet.dts = None
    return CodedStream(name, b"", tick_ns, True, *size), packets


def shown(clip):
    """The time and the card's number of each picture, as a player that heeds the rotation shows it."""
    normalise = Normaliser()
    with av.open(clip, format="mp4") as container:
        return [(picture.time, number_in(normalise(picture))) for picture in container.decode(video=0)]


def numbers(clip):
    """The cards that a clip shows. Their times must rise."""
    times, cards = zip(*shown(clip), strict=True)
    assert list(times) == sorted(set(times))
    return list(cards)
