from contextlib import ExitStack

import pytest

from support.streams import USER, LoginCounter, send_mjpeg, serving, watching


@pytest.mark.parametrize("protocol", ["rtsp", "http"])
@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_a_wrong_password_is_sent_once_however_often_capture_starts(protocol, scheme):
    camera = LoginCounter(scheme)
    with serving(camera) as port:
        for _ in range(3):
            with watching(f"{protocol}://127.0.0.1:{port}/a", USER, "wrong") as watcher:
                watcher.told("refused the login")
    assert len(camera.failed) == 1


def test_the_channels_of_a_recorder_fail_twice_in_all():
    recorder = LoginCounter()
    with serving(recorder) as port, ExitStack() as stack:
        urls = [f"rtsp://127.0.0.1:{port}/{channel}" for channel in range(8)]
        for watcher in [stack.enter_context(watching(url, USER, "wrong")) for url in urls]:
            watcher.told("refused the login")
    assert len(recorder.failed) == 2


def test_streams_without_a_login_do_not_hold_each_other_back():
    with serving(LoginCounter()) as private, serving(send_mjpeg) as public:
        for name in "office", "yard":
            with watching(f"http://127.0.0.1:{private}/{name}") as watcher:
                watcher.told("refused the login")
        with watching(f"http://127.0.0.1:{public}/lobby") as watcher:
            watcher.frames(1)


def test_a_password_in_the_query_counts_as_a_login():
    asked = []

    def refuse(peer, _):
        asked.append(peer.recv(4096))
        peer.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")

    with serving(refuse) as port:
        for channel in range(4):
            with watching(f"http://127.0.0.1:{port}/video?channel={channel}&pwd=wrong") as watcher:
                watcher.told("refused the login")
    assert len(asked) == 2
