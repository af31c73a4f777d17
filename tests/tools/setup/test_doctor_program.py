import socket

import pytest

from foveate.tools.setup.doctor import Doctor
from support.video import card, write_clip


@pytest.fixture
def findings(tmp_path):
    write_clip(tmp_path / "a.mp4", [card(0)] * 2)

    def of(check, program):
        path = tmp_path / "foveate.toml"
        path.write_text(
            f'[console]\nenabled = false\n[cameras.a]\nsource = "a.mp4"\nprogram = {{ {program} }}'
        )
        path.chmod(0o644)
        found = [each for each in Doctor(path, None, None).findings() if each.check == check]
        assert "sesame" not in repr(found)
        return found

    return of


def test_the_server_is_tried_and_is_sent_nothing(findings):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        program = f'url = "rtmp://127.0.0.1:{server.getsockname()[1]}/live/sesame"'
        (down,) = findings("program", program)
        server.listen()
        (up,) = findings("program", program)
        with server.accept()[0] as peer:
            assert peer.recv(1) == b""
    assert (down.state, down.camera, up.state) == ("warning", "a", "ok") and "refused" in down.message
    assert not findings("program", 'aspect = "1:1"')


@pytest.mark.parametrize(
    ("program", "warnings"),
    [
        ('url = "rtsp://{}/talk"', 0),
        ('url = "rtmp://{}/live", stream_key_file = "key"', 0),
        ('url = "rtmp://{}/live", stream_key = "sesame"', 1),
        ('url = "rtsp://me:sesame@{}/talk"', 1),
        ('url = "rtmp://{}/talk?user=me&pass=sesame"', 1),
    ],
)
def test_a_key_or_login_that_anyone_may_read_is_a_warning(findings, tmp_path, program, warnings):
    (tmp_path / "key").write_text("sesame")
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert (
            len(findings("permissions", program.format(f"127.0.0.1:{server.getsockname()[1]}"))) == warnings
        )
