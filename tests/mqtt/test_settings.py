from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.config import load
from foveate.errors import UsageError
from foveate.mqtt.settings import parse_broker


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("hub", "mqtt://hub:1883/foveate"),
        (" MQTT://Hub:1884/ ", "mqtt://hub:1884/foveate"),
        ("mqtts://ann:secret@hub/north/cameras", "mqtts://hub:8883/north/cameras"),
        ("mqtt://[::1]", "mqtt://[::1]:1883/foveate"),
    ],
)
def test_a_broker_is_understood_as_people_type_it(typed, meant):
    assert str(parse_broker(typed)) == meant


@pytest.mark.parametrize(
    "typed",
    ["", "http://hub:80", "mqtt://hub:port", "mqtt://hub/a/+", "mqtt://u:secret#1@hub", "mqtt://a..b"],
)
def test_a_bad_broker_is_refused_without_repeating_it(typed):
    with pytest.raises(UsageError, match="mqtt://host") as raised:
        parse_broker(typed)
    assert "secret" not in str(raised.value)


@given(st.text(), st.sampled_from(["", "mqtt://", "mqtts://u:p@"]))
def test_any_text_gives_a_prefix_without_wildcards_or_a_usage_error(text, start):
    with suppress(UsageError):
        assert not set(parse_broker(start + text).prefix) & set("+#$")


def test_the_password_in_the_url_is_used_and_never_shown(tmp_path):
    path = tmp_path / "foveate.toml"
    path.write_text("mqtt.broker = 'mqtt://ann:swo%40rdfish@hub'\ncameras.main.source = '/dev/video0'")
    config = load(path)
    assert config.mqtt.address.password.reveal() == "swo@rdfish"
    assert "rdfish" not in f"{config} {config.public()} {config.mqtt.address!r}"
