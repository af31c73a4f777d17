import hashlib
import re
from base64 import b64encode
from urllib.parse import quote

import pytest

from foveate.video.live.connection import Connection, LoginError, StreamError, request, television_aspect
from foveate.video.settings import VideoSettings
from foveate.video.source import parse_source
from support.streams import PASSWORD, USER, free_port, serving


def failure(url, *login):
    with pytest.raises(StreamError) as caught:
        Connection(parse_source(url, *login), VideoSettings())
    assert caught.value.__cause__ is None
    return caught.value


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


def gate(scheme):
    """A camera that asks for a login, and tells the right one by answering 404."""

    def handle(peer, _):
        while head := peer.recv(4096).decode():
            method, uri, protocol = head.split()[:3]
            proof = {
                "Basic": b64encode(f"{USER}:{PASSWORD}".encode()).decode(),
                "Digest": md5(md5(USER, "cam", PASSWORD), "n1", md5(method, uri)),
            }[scheme]
            status = "404 Not Found" if proof in head else "401 Unauthorized"
            sequence = "".join(re.findall(r"CSeq: \d+\r\n", head))
            challenge = f'WWW-Authenticate: {scheme} realm="cam", nonce="n1"'
            peer.sendall(f"{protocol} {status}\r\n{sequence}{challenge}\r\n\r\n".encode())

    return handle


@pytest.mark.parametrize("protocol", ["rtsp", "http"])
@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_an_awkward_password_reaches_the_camera_as_typed(protocol, scheme):
    with serving(gate(scheme)) as port:
        place = f"127.0.0.1:{port}/a"
        assert "no such stream" in str(failure(f"{protocol}://{place}", USER, PASSWORD))
        assert "no such stream" in str(failure(f"{protocol}://{USER}:{quote(PASSWORD, safe='')}@{place}"))
        assert isinstance(failure(f"{protocol}://{place}", USER, "wrong"), LoginError)


def test_a_refusal_is_explained_without_the_password(capfd):
    error = failure(f"rtsp://127.0.0.1:{free_port()}/a", USER, "hunter2")
    assert "was refused" in str(error)
    assert "hunter2" not in f"{error!r} {capfd.readouterr()}"


@pytest.mark.parametrize("protocol", ["rtsp", "http"])
def test_a_web_page_is_not_video(protocol):
    def page(peer, _):
        peer.recv(4096)
        peer.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<html>Log in</html>")

    with serving(page) as port:
        assert "not a video stream" in str(failure(f"{protocol}://127.0.0.1:{port}/"))


def test_a_device_that_is_no_camera_says_so():
    assert "not a V4L2 video device" in str(failure("/dev/null"))


def test_a_grabber_is_asked_for_its_mode_in_ffmpegs_terms():
    settings = VideoSettings(width=720, height=576, fps=25, format="YUYV", input=0, standard="PAL")
    _, demuxer, options = request(parse_source("/dev/video0"), settings)
    wanted = {
        "video_size": "720x576",
        "framerate": "25",
        "input_format": "yuyv422",
        "channel": "0",
        "standard": "PAL",
    }
    assert demuxer == "v4l2"
    assert options.items() >= wanted.items()
    assert not wanted.keys() & request(parse_source("/dev/video0"), VideoSettings())[2].keys()


def test_a_devices_television_sizes_have_pixels_that_are_not_square():
    sizes = [(720, 480), (720, 576), (640, 480), (1280, 720)]
    assert [television_aspect(parse_source("0"), *size) for size in sizes] == [10 / 11, 12 / 11, None, None]
