"""The routes of pictures and clips, on the console's own server."""

import asyncio
import io
import time
from unittest.mock import Mock

import av
import pytest
from aiohttp.test_utils import TestClient, TestServer

from foveate import paths
from foveate.clips import files, links
from foveate.clips.mp4 import Mp4File
from foveate.console import visit_media
from foveate.console.auth import Auth
from foveate.console.history import History
from foveate.console.server import create_app
from foveate.console.settings import ConsoleSettings
from foveate.video.packet_buffer import PacketBuffer
from support.clips import coded, numbers, visit_id

TOKEN = "correct-horse-battery"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
A = visit_id(1)
CLIP, PICTURE = links.clip_url("door", A, None), links.picture_url("door", A, None)


@pytest.fixture
def get(runtime):
    """Each request is `(address, headers)`, and they are sent at once. Gives statuses and bodies."""

    async def fetch(client, address, headers):
        async with client.get(address, headers=headers) as response:
            return response.status, await response.read()

    async def fetch_all(requests):
        app = create_app(Auth(ConsoleSettings(), TOKEN), Mock(), History())
        async with TestClient(TestServer(app)) as client:
            return await asyncio.gather(*(fetch(client, *request) for request in requests))

    return lambda *requests: asyncio.run(fetch_all(requests))


def store(codec="libx264", part=1, turns=0):
    files.make_folder(folder := files.clips_folder(paths.state_dir(), "door"))
    (stream, packets), buffer = coded(range(40), codec), PacketBuffer()
    stream.turns = turns
    buffer.keep(60)
    for packet in packets:
        buffer.add(stream, packet, 0)
    clip = Mp4File(path := files.part_path(folder, A, part), buffer.read(0)[0])
    for packet in buffer.read(0):
        clip.write(packet)
    clip.close()
    return path


def test_a_clip_is_served_as_it_is_whole_or_in_ranges_and_only_with_the_token(get):
    stored, second = store().read_bytes(), store("libx264", part=2).read_bytes()
    whole, part, later, refused = get(
        (CLIP, BEARER),
        (CLIP, BEARER | {"Range": "bytes=100-199"}),
        (links.clip_url("door", A, None, 2), BEARER),
        (CLIP, {}),
    )
    assert (whole, part, later) == ((200, stored), (206, stored[100:200]), (200, second))
    assert refused[0] == 401


def test_a_signed_link_opens_its_own_file_from_anywhere_until_it_expires(get, monkeypatch):
    store()
    files.make_folder(folder := files.pictures_folder(paths.state_dir(), "door"))
    (folder / f"{A}.jpg").write_bytes(b"jpeg")
    link = links.picture_url("door", A, TOKEN)
    key = link.partition("?")[2]
    assert TOKEN not in link and get((link, {"Sec-Fetch-Site": "cross-site"})) == [(200, b"jpeg")]
    others = [f"{CLIP}?{key}", f"/api/status?{key}", link[:-1], links.picture_url("door", A, "another-token")]
    others += [link.replace("key=", "key=1"), f"{PICTURE}?key=%C2%B2-%FF", f"{PICTURE}?key="]
    assert {status for status, _ in get(*((address, {}) for address in others))} == {401}
    assert get((link, {"Host": "another-site.example"}))[0][0] == 403
    later_s = time.time() + links.VALID_S + 1
    monkeypatch.setattr(links.time, "time", lambda: later_s)
    assert get((link, {}))[0][0] == 401


def test_what_is_not_there_is_not_found(get):
    store()
    addresses = [PICTURE, links.clip_url("door", A, None, 2), links.clip_url("yard", A, None)]
    addresses.append(CLIP.replace("door", "..%2Fclips%2Fdoor", 1))
    assert {status for status, _ in get(*((address, BEARER) for address in addresses))} == {404}


def test_a_codec_that_browsers_lack_is_converted_once_and_a_stretch_at_a_time(get, monkeypatch):
    monkeypatch.setattr(visit_media, "STRETCH_S", 2)
    monkeypatch.setattr(visit_media, "run_program", program := Mock(wraps=visit_media.run_program))
    clip = store("libx265")
    first, again, later, original = get(
        (CLIP, BEARER), (CLIP, BEARER), (f"{CLIP}?from=3", BEARER), (f"{CLIP}?original", BEARER)
    )
    assert first == again and original == (200, clip.read_bytes()) and program.call_count == 2
    assert numbers(io.BytesIO(first[1])) == list(range(20)) and numbers(io.BytesIO(later[1])) == list(
        range(30, 40)
    )
    with av.open(io.BytesIO(first[1])) as copy:
        assert copy.streams.video[0].codec_context.name == "h264"
    kept = {(path.stat().st_mode & 0o777, path.stat().st_mtime_ns) for path in clip.parent.iterdir()}
    assert kept == {(0o600, clip.stat().st_mtime_ns)}, "the caps delete the copies with the clip"


def test_a_converted_clip_is_upright(get):
    store("mjpeg", turns=1)
    with av.open(io.BytesIO(get((CLIP, BEARER))[0][1])) as copy:
        picture = next(copy.decode(video=0))
        assert (picture.width, picture.height, picture.rotation) == (48, 96, 0)


def test_a_damaged_clip_gets_a_reason_and_leaves_nothing_behind(get):
    (clip := store()).write_bytes(bytes(1000))
    damaged, wrong = get((CLIP, BEARER), (f"{CLIP}?from=-1", BEARER))
    assert damaged[0] == 409 and b"cannot be converted" in damaged[1] and wrong[0] == 400
    assert list(clip.parent.iterdir()) == [clip]
