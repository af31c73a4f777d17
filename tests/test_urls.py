from urllib.parse import quote

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.errors import UsageError
from foveate.mqtt.settings import parse_broker
from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.video.source import parse_source

TOKENS = st.from_regex(r"[A-Za-z0-9]{12,24}", fullmatch=True).map(lambda text: f"{text[:6]}q{text[6:]}")
FILLER = st.lists(st.sampled_from([*"/?&;#=_-.,:|+ ", "%2F", "live", "channel", "1", "key"]), max_size=6).map(
    "".join
)


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://cam:554/Streaming/Channels/101",
        "rtsp://cam/cam/realmonitor?channel=1&subtype=0",
        "rtsp://cam/axis-media/media.amp?videocodec=h264&resolution=1280x720",
        "rtsp://cam/h264Preview_01_main",
        "rtsp://[::1]/stream1",
        "http://cam/mjpg/video.mjpg",
    ],
)
def test_the_addresses_of_common_cameras_are_shown_whole(url):
    assert str(parse_source(url)) == url


@pytest.mark.parametrize(
    ("tail", "shown"),
    [
        ("/live/Zx81kQ/main", "/live/***"),
        ("/483921", "/***"),
        ("/a1b2c3", "/***"),
        ("/video?u=admin&p=123", "/video?***"),
        ("/video?channel=1&password=ab;cd", "/video?channel=1&***"),
        ("/video?pwd=ab&1/main", "/video?***"),
        ("/stream;jsessionid=1", "/***"),
        ("/stream#hunter2", "/stream#***"),
        ("/admin/123/main", "/***"),
    ],
)
def test_what_is_not_known_to_be_harmless_is_hidden_with_all_that_follows(tail, shown):
    source = parse_source(f"rtsp://cam{tail}")
    assert (str(source), source.location) == (f"rtsp://cam{shown}", f"rtsp://cam{tail}")


@given(st.sampled_from("/?#"), FILLER, TOKENS, FILLER)
def test_a_token_anywhere_after_the_host_is_hidden(start, before, token, after):
    source = parse_source(f"http://cam{start}{before}{token}{after}")
    assert token in source.location and token[3:10] not in f"{source} {source!r}"


@given(
    st.sampled_from([(parse_source, "rtsp"), (parse_ptz, "onvif"), (parse_broker, "mqtt")]),
    st.sampled_from(["://", ":/", "//", ":"]),
    FILLER,
    TOKENS,
    FILLER,
)
def test_no_parser_repeats_a_password_however_it_is_typed(kind, separator, before, token, after):
    parse, scheme = kind
    try:
        address = parse(f"{scheme}{separator}me:{before}{token}{after}@cam")
        shown = f"{address} {address!r}"
    except UsageError as error:
        shown = str(error)
    assert token[3:10].lower() not in shown.lower()


@given(st.text(min_size=1), st.text(min_size=1))
def test_all_parsers_read_a_login_alike(username, password):
    login = f"{quote(username, safe='')}:{quote(password, safe='')}@"
    for address in (
        parse_source(f"rtsp://{login}cam").url,
        parse_ptz(f"onvif://{login}cam"),
        parse_broker(f"mqtt://{login}cam"),
        parse_broker("mqtt://other:one@cam", username, password),
    ):
        assert (address.host, address.username, address.password.reveal()) == ("cam", username, password)
        assert f"{address.password} {address.password!r}" == "*** ***"


def test_a_secret_survives_the_way_to_another_process():
    head = parse_ptz("onvif://cam", "me", "hunter2")
    assert msgspec.json.decode(msgspec.json.encode(head), type=PtzAddress).password.reveal() == "hunter2"


@pytest.mark.parametrize("typed", ["cam.local/video?token=hunter2", '"rtsp://cam/hunter2"'])
def test_a_mistyped_address_is_not_repeated_as_a_files_name(typed):
    with pytest.raises(UsageError, match=r"^the video source looks like an address: begin it with rtsp"):
        parse_source(typed)


@given(TOKENS, FILLER)
def test_a_stray_token_among_a_heads_options_is_not_repeated(token, after):
    with pytest.raises(UsageError) as caught:
        parse_ptz(f"onvif://cam?tls=yes&{token}1{after}")
    assert token.lower() not in str(caught.value)


@pytest.mark.parametrize("place", ["cam&password=hunter2", "cam;hunter2/live", r"cam\live\hunter2"])
@pytest.mark.parametrize(("parse", "scheme"), [(parse_source, "rtsp"), (parse_ptz, "onvif")])
def test_a_mistyped_separator_does_not_make_a_secret_part_of_the_host(parse, scheme, place):
    with pytest.raises(UsageError, match="needs a host") as caught:
        parse(f"{scheme}://{place}")
    assert "hunter2" not in str(caught.value)
