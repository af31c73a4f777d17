import pytest

from foveate.config import load
from foveate.daemon.process_table import specs
from foveate.errors import UsageError
from foveate.program.settings import ProgramSettings
from foveate.video.picture_size import PictureSize


@pytest.fixture
def config_with(tmp_path):
    def loaded(program, ptz="none"):
        path = tmp_path / "foveate.toml"
        path.write_text(f"[cameras.a]\nsource = '/dev/video0'\nptz = '{ptz}'\n[cameras.a.program]\n{program}")
        return load(path)

    return loaded


@pytest.mark.parametrize(
    ("url", "key", "address"),
    [
        (" RTMP://host/live2/ ", " sesame\r", "rtmp://host/live2/sesame"),
        ("rtmps://host:443/app?user=me", "sesame?s=1", "rtmps://host:443/app/sesame?s=1&user=me"),
        ("rtsp://me:a%40b@[::1]:8554", "open sesame\r\nX", "rtsp://me:a%40b@[::1]:8554/open%20sesame%0D%0AX"),
    ],
)
def test_the_stream_key_joins_the_path(url, key, address):
    assert ProgramSettings(url=url, stream_key=key).address.reveal() == address


def test_no_part_of_a_path_or_login_is_shown(config_with, tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    config = config_with('url = "rtmp://sesame:sesame@host:1935/live/cam1"\nstream_key_file = "key"')
    assert config.cameras["a"].program.address.reveal().endswith("/live/cam1/sesame")
    assert config.public()["cameras"]["a"]["program"]["url"] == "rtmp://host:1935/***"
    assert "sesame" not in repr((config.public(), config, specs(config)))


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ('url = "http://host/sesame"', "must begin with one of rtsp://"),
        ('url = "host/sesame"', "must begin with"),
        ('url = "rtmp://host:sesame/live"', "host or port"),
        ('url = "rtsp://me:open/sesame@host/a"', "%2F"),
        ('url = "rtsp://me:sesame@host/"', "needs a path"),
        ('stream_key = "sesame"', "needs the server's address"),
        ('size = "1281x720"', "program.size`: size takes"),
        ('aspect = "tall"', "program.aspect`: aspect takes"),
        ('size = "1280x720"\naspect = "9:16"', "give one of them"),
    ],
)
def test_a_wrong_setting_is_refused_without_repeating_a_secret(config_with, program, words):
    with pytest.raises(UsageError, match=words) as refusal:
        config_with(program)
    assert "sesame" not in str(refusal.value)


def test_two_cameras_cannot_push_to_one_address(config_with):
    both = 'url = "rtmp://host/live/sesame"\n[cameras.b]\nsource = "rtsp://host/b"\n[cameras.b.program]\n'
    both += 'url = "rtmp://HOST:1935/live"\nstream_key = '
    assert len(config_with(both + '"another"').cameras) == 2
    with pytest.raises(UsageError, match="cameras a and b need different paths or keys") as refusal:
        config_with(both + '"sesame"')
    assert "sesame" not in str(refusal.value)


def test_only_an_address_starts_a_process_and_only_a_crop_steers_by_the_aspect(config_with):
    assert not {"program/a", "reframe/a"} & specs(config_with('aspect = "1:1"')).keys()
    assert not specs(config_with('url = "rtsp://host/a"'))["program/a"].settings.is_crop
    workers = specs(config_with('url = "rtsp://host/a"\nsize = "720x1280"', "digital"))
    assert workers["program/a"].settings.is_crop
    assert workers["control/a"].settings.crop_aspect == pytest.approx(9 / 16)


@pytest.mark.parametrize(
    ("settings", "source", "size"),
    [
        ({}, (3840, 2160), (1920, 1080)),
        ({}, (720, 576, 64 / 45), (1024, 576)),
        ({}, (321, 181), (320, 180)),
        ({"aspect": "9:16"}, (1920, 1080), (608, 1080)),
        ({"size": "1280x720"}, (640, 480), (1280, 720)),
    ],
)
def test_the_size_that_leaves_has_even_sides_and_square_pixels(settings, source, size):
    assert ProgramSettings(**settings).output_size(PictureSize(*source), is_crop=False) == (*size, 1)
