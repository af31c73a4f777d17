import pytest

from foveate.errors import UsageError
from foveate.ptz.address import group_by_link, parse_ptz


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("/dev/ttyUSB0", "visca:///dev/ttyUSB0"),
        (
            " VISCA://dev/ttyUSB0?baud=38400&Profile=EVI D31 ",
            "visca:///dev/ttyUSB0?baud=38400&profile=evi-d30",
        ),
        ("visca+udp://cam", "visca+udp://cam:52381"),
        ("visca+udp://cam?framing=raw", "visca+udp://cam:1259"),
        ("visca+tcp://[::1]", "visca+tcp://[::1]:5678"),
        ("pelcod:///dev/ttyS0?replies=off&address=07", "pelco-d:///dev/ttyS0?address=7&replies=no"),
        ("onvif://u:p@cam/onvif/device_service?tilt=15,-90&tls=1", "onvif://cam:443?tilt=15,-90"),
        ("v4l2:///dev/video0?goto=no", "uvc:///dev/video0?goto=no"),
        ("Digital", "digital"),
        ("digital?width=1920", "digital?width=1920"),
        ("none", "None"),
    ],
)
def test_addresses_are_read_as_people_type_them(typed, meant):
    assert str(parse_ptz(typed)) == meant


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("http://admin:secret@cam", "no known protocol"),
        ("visca://cam", "visca.udp://HOST"),
        ("onvif://admin:secret@", "needs a host"),
        ("onvif://admin:secret", "needs a host"),
        ("onvif://admin:secret@cam:99999", "port from 1 to 65535"),
        ("onvif://admin:secret@cam?password=secret", "no option 'password'"),
        ("onvif://cam?pan=nan,9", "two different angles"),
        ("onvif://cam?tilt=5", "two different angles"),
        ("visca:///dev/ttyS0?address=8", "from 1 to 7"),
        ("visca:///dev/ttyS0?baud=9600&baud=2400", "twice"),
        ("digital?width=9", "from 64 to 7680"),
    ],
)
def test_a_bad_address_gets_its_reason_and_never_its_password(typed, reason):
    with pytest.raises(UsageError, match=reason) as caught:
        parse_ptz(typed)
    assert "secret" not in str(caught.value)


def test_a_password_works_as_typed_and_percent_encoded():
    password = "a@b:/#?%41 &z"
    encoded = parse_ptz("onvif://u:a%40b%3A%2F%23%3F%2541%20%26z@cam")
    assert encoded == parse_ptz("onvif://cam", "u", password) and encoded.password.reveal() == password
    assert f"{encoded} {encoded!r}" == "onvif://cam:80 PtzAddress('onvif://cam:80')"


def links(**urls):
    return [list(group) for group in group_by_link({name: parse_ptz(url) for name, url in urls.items()})]


def test_heads_on_one_port_share_a_link(tmp_path):
    (tmp_path / "alias").symlink_to(tmp_path / "tty")
    assert links(
        a=f"{tmp_path}/tty",
        b=f"{tmp_path}/alias?address=2",
        c="visca+udp://c",
        d="visca+udp://d",
        e="digital",
        f="digital",
    ) == [["a", "b"], ["c", "d"], ["e"], ["f"]]


@pytest.mark.parametrize(
    ("other", "reason"),
    [("/dev/ttyS0", "its own .address="), ("/dev/ttyS0?address=2&baud=38400", "same protocol")],
)
def test_heads_that_clash_are_refused(other, reason):
    with pytest.raises(UsageError, match=reason):
        links(a="/dev/ttyS0", b=other)
