from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.errors import UsageError
from foveate.video.source import check_source, parse_source


@pytest.mark.parametrize(
    ("typed", "kind", "location"),
    [
        ("clip.mp4", "file", "/etc/foveate/clip.mp4"),
        ("10:15.mp4", "file", "/etc/foveate/10:15.mp4"),
        (" ~/a b.mp4\r\n", "file", "/home/user/a b.mp4"),
        ("file:///srv/a%20b.mp4", "file", "/srv/a b.mp4"),
        ("/dev/shm/clip.mp4", "file", "/dev/shm/clip.mp4"),
        ("/dev/video0", "device", "/dev/video0"),
        ("2", "device", "/dev/video2"),
        ("V4L2:///dev/video1", "device", "/dev/video1"),
        ("/dev/v4l/by-path/pci-0000:00:14.0-video-index0", "device", None),
        ("RTSP://Cam.local:8554/Live?x=1", "rtsp", "rtsp://Cam.local:8554/Live?x=1"),
        ("rtsps://[::1]:322/a", "rtsp", None),
        ("rtsp://admin:p@ss@cam/1", "rtsp", "rtsp://admin:p%40ss@cam/1"),
        ("rtsp://admin:100%better@cam", "rtsp", "rtsp://admin:100%25better@cam"),
        ("https://cam/my video.mjpg", "http", "https://cam/my%20video.mjpg"),
        ("unix:///run/camera.sock", "unix", "/run/camera.sock"),
    ],
)
def test_sources_as_people_type_them(monkeypatch, typed, kind, location):
    monkeypatch.setenv("HOME", "/home/user")
    source = parse_source(typed, folder=Path("/etc/foveate"))
    assert (source.kind, source.location) == (kind, location or typed)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("  ", "is empty"),
        ("rtsp://cam/a\r\nb", "control character"),
        ("a" * 5000, "longer than"),
        ("rtmp://admin:hunter2@cam", "rtmp://"),
        ("rtsp://", "needs a host"),
        ("rtsp://cam:99999/a", "needs a host"),
        ("rtsp://admin:hunter2", "needs a host"),
        ("rtsp://admin:hunter2/x@cam/a", "`password` setting"),
        ("rtsp://admin:12#hunter2@cam/a", "`password` setting"),
        ("rtsp://:hunter2@cam", "no user"),
        ("rtsp:/admin:hunter2@cam", "begin it with rtsp://"),
        ("rtsp//admin:hunter2@cam", "begin it with rtsp://"),
        ("admin:hunter2@cam/a", "begin it with rtsp://"),
        ("192.0.2.7:554/a", "begin it with rtsp://"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_source_is_explained_without_its_password(typed, words):
    with pytest.raises(UsageError, match=words) as caught:
        parse_source(typed)
    assert "hunter2" not in str(caught.value)


@given(st.text(min_size=1))
def test_any_password_survives_in_its_field_or_encoded_and_is_never_shown(password):
    source = parse_source("rtsp://cam/a", "me", password)
    assert source == parse_source(f"rtsp://me:{quote(password, safe='')}@cam/a")
    assert unquote(urlsplit(source.location).password) == password
    assert str(source) == "rtsp://me:***@cam/a"
    assert repr(source) == "Source(kind='rtsp', redacted='rtsp://me:***@cam/a')"


@pytest.mark.parametrize(
    "typed",
    [
        "http://cam/videostream.cgi?user=admin&pwd=hunter2",
        "http://cam/stream?usr=admin&loginpas=hunter2&x=1",
        "rtsp://cam/user=admin_password=hunter2_channel=1_stream=0.sdp",
        "rtsp://hunter2@cam/a",
    ],
)
def test_passwords_in_other_places_are_hidden(typed):
    source = parse_source(typed)
    assert "hunter2" in source.location
    assert "hunter2" not in f"{source} {source!r}"


@given(st.sampled_from(["", "rtsp://", "file://", "~"]), st.text("a1:/@[]%#?. ~\0é", max_size=12))
def test_any_text_parses_or_is_refused(start, rest):
    try:
        assert parse_source(start + rest).location
    except UsageError as error:
        assert "video" in str(error)


def test_devices_are_checked_without_opening_them(tmp_path):
    with pytest.raises(UsageError, match="/dev/video999 does not exist"):
        check_source(parse_source("999"))
    with pytest.raises(UsageError, match="not a video device"):
        check_source(parse_source(f"v4l2://{tmp_path}"))
