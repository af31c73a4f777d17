"""Seeded fuzzing of every driver's reply parsers, by damaging what the virtual cameras really answer.

Uniform noise seldom gets past a header, so each case keeps most of a true answer.
"""

import asyncio
import copy
import math
import re
import socket
from contextlib import closing, contextmanager
from functools import partial
from random import Random

from msgspec.structs import replace

from foveate.ptz.address import parse_ptz
from foveate.ptz.cgi.client import CgiClient
from foveate.ptz.connect import plugin_of
from foveate.ptz.dissect import describe
from foveate.ptz.drivers.onvif.loader import load_client
from foveate.ptz.link import Exchange, Reading, Ready
from foveate.ptz.motion import Drive, GoHome, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.transport import rpc
from foveate.sim.servers.cameras import camera_for, head_for, virtual_address
from foveate.sim.servers.serving import serve
from foveate.urls import parse_url
from foveate.video.live import digest
from support.heads import Bench
from support.streams import serving

DRIVERS = [
    *("visca", "visca+udp", "visca+udp?framing=raw", "visca+tcp", "pelco-d"),
    *("panasonic", "canon", "onvif", "uvc", "uvc?goto=no"),
]
OVER_HTTP = ["panasonic", "canon", "onvif"]

_MOTIONS = [
    Drive(3, -2),
    Drive(0, 0),
    Zoom(2),
    TurnTo(9, 4, 5),
    ZoomTo(0.4),
    GoHome(),
    UsePreset(2),
    StopAll(),
]
_NUMBERS = [0, -1, 1, 2**31 - 1, -(2**31), 2**63 - 1, 1e-300, 1e308, -1e308, 0.5, 36000]
_WORDS = [*map(str, _NUMBERS), "", "NaN", "INF", "²", "٣", "---", "?", "9" * 5000, "\0", "<", "&", '"', "\\"]
_CHALLENGE = b'WWW-Authenticate: Digest realm="a", qop="auth", nonce="b", domain="/", algorithm=SHA-256\r\n'


def damaged_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 5))):
        at = rng.randrange(len(data) + 1)
        match rng.randrange(6):
            case 0:
                data[at : at + 1] = rng.randbytes(1)
            case 1:
                data[at : at + 1] = [rng.choice((0, 1, 7, 8, 0x0F, 0x50, 0x90, 0xFF))]
            case 2:
                del data[at : at + rng.choice((1, 2, 50, 5000))]
            case 3:
                data[at:at] = data[max(at - rng.randint(1, 40), 0) : at]
            case _ if fields := list(re.finditer(rb"-?[0-9][0-9A-F.]*|(?<=[>=])\w+", data)):
                data[slice(*rng.choice(fields).span())] = rng.choice(_WORDS).encode()
            case _:
                data[at:at] = [rng.randrange(16)]
    return bytes(data)


def damaged_value(rng, value):
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        value = copy.copy(value)
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = damaged_value(rng, value[key])
        if rng.random() < 0.1:
            del value[key]
        return value
    if isinstance(value, str) and rng.random() < 0.9:
        return damaged_bytes(rng, value.encode()).decode(errors="replace")
    return rng.choice(_NUMBERS if isinstance(value, int | float) else [None, [], {}, "x", 7])


def _damaged(rng, kind, message):
    if isinstance(message, rpc.RpcReply):
        result = damaged_value(rng, message.result)
        # The kernel's answers have fixed layouts, so only their numbers can be wrong.
        return replace(message, result=_numbers(rng, message.result) if kind.startswith("uvc") else result)
    data = damaged_bytes(rng, message)
    return data[:6] + bytes([sum(data[1:6]) % 256]) if kind == "pelco-d" and rng.random() < 0.8 else data


def _numbers(rng, value):
    if isinstance(value, dict):
        return {key: _numbers(rng, item) for key, item in value.items()}
    if isinstance(value, list):
        low, high, step = (_numbers(rng, item) for item in value)
        return [low, high, max(step, 1)] if low < high else value  # The port lets no other range through.
    wrong = isinstance(value, int) and rng.random() < 0.2
    return rng.choice((0, 1, -1, 2**31 - 1, -(2**31), -value)) if wrong else value


def fuzz_driver(kind, seed):
    """One head, with some of its answers damaged for five seconds. Returns how many were."""
    rng, bench, count = Random(f"{kind} {seed}"), Bench(kind), 0
    read, share = bench.port.read, rng.choice((0.1, 0.3, 0.8))

    def damaged_read(now_ns):
        nonlocal count
        messages = [(message, rng.random() < share) for message in read(now_ns)]
        count += sum(damage for _, damage in messages)
        return [_damaged(rng, kind, message) if damage else message for message, damage in messages]

    bench.run(rng.choice((0, 0, 2)))
    bench.port.read = damaged_read
    for ticket in range(16):
        bench.link.send("main", rng.choice(_MOTIONS), ticket)
        bench.run(0.3)
    bench.port.read = read
    bench.send(StopAll())
    bench.until(lambda: bench.link.stopped() and not bench.moving(), 20)
    for each in bench.reports:
        if isinstance(each, Reading):
            assert math.isfinite(sum(each.pose)) and 0 <= each.zoom_position <= 1, each
        elif isinstance(each, Ready):
            for axis in (each.profile.pan, each.profile.tilt):
                assert axis.min_deg <= axis.max_deg and 0 < min(axis.speeds_dps) < math.inf, each
        elif isinstance(each, Exchange):
            assert describe(each.protocol, each.direction, each.data).isprintable()
    return count


def _calls(kind):
    """One of each that the driver makes."""
    bench = Bench(kind).ready()
    for motion in [UsePreset(2, store=True), *_MOTIONS]:
        bench.send(motion)
        bench.run(0.4)
    return list({call.arguments.get("path", call.name): call for call in bench.camera.handled}.values())


def _whole(peer):
    """One HTTP message."""
    data = b""
    while more := peer.recv(1 << 16):
        head, end, body = (data := data + more).partition(b"\r\n\r\n")
        length = re.search(rb"Content-Length: (\d+)", head)
        if end and len(body) >= int(length[1] if length else 0):
            break
    return data


@contextmanager
def http_fuzzer(kind):
    """Yields a function of a seed. It damages real answers on their way, headers and challenges included."""
    address, calls, state = virtual_address(kind), _calls(kind), {}
    camera = camera_for(head_for(address), address)
    camera.gap_ns = 0

    def relay(peer, _):
        rng = state["rng"]
        with closing(socket.create_connection(("127.0.0.1", server.port))) as upstream:
            upstream.sendall(_whole(peer))
            head, _, body = _whole(upstream).partition(b"\r\n\r\n")
        head = re.sub(rb"\r\n(Content-Length|Date): .*?(?=\r|$)", b"", head) + b"\r\nConnection: close\r\n"
        where = rng.choice(("nowhere", "nowhere", "body", "body", "body", "head", "challenge"))
        state["count"] += where != "nowhere"
        if where == "challenge":
            head = b"HTTP/1.0 401 No\r\n" + damaged_bytes(rng, _CHALLENGE)
        head = damaged_bytes(rng, head) if where == "head" else head
        peer.sendall(head + b"\r\n" + (damaged_bytes(rng, body) if where == "body" else body))

    async def one_client(seed):
        rng = state["rng"] = Random(f"{kind} {seed}")
        state["count"], plugin = 0, plugin_of(address.driver)
        new_client = load_client() if kind == "onvif" else partial(CgiClient, plugin.driver.dialect)
        # A name of its own keeps the limit on failed logins from ending the run.
        client = new_client(parse_ptz(f"{kind}://127.0.0.1:{port}", f"user{seed}", "hunter2"))
        try:
            for call in rng.choices(calls, k=8):
                reply = await client.perform(call)
                assert bool(reply.error) == bool(reply.failure), reply
                assert describe(kind, "rx", rpc.wire_bytes(reply)).isprintable()
        finally:
            await client.close()
        return state["count"]

    with serve(address, camera) as server, serving(relay) as port:
        yield lambda seed: asyncio.run(one_client(seed))


def fuzz_challenge(seed):
    """An RTSP camera's demand for a digest. Its answer must stay on one line."""
    rng, url = Random(seed), parse_url("rtsp", "me:hunter2@host/a")
    for _ in range(20):
        challenges = digest.digest_challenges(damaged_bytes(rng, _CHALLENGE).decode(errors="surrogateescape"))
        digest.ffmpeg_answers(challenges)
        if challenge := digest.answerable(challenges):
            assert not re.search("[\r\n]|hunter2", digest.authorization(challenge, url, "PLAY", "/a", 1))
    return 20
