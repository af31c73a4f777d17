from hypothesis import given, settings
from hypothesis import strategies as st

from foveate.mqtt.bridge import MAX_COMMAND_BYTES
from foveate.mqtt.entities import Entities
from foveate.mqtt.settings import CameraFeatures
from support.discovery import entities, shown

ROOT = "foveate/box.example"
ALIKE = ("a b", "a_b", "a/b", "#", "+", "{{ 1 }}", "门", "窓", "\0" * 80)


def status(present=(), state="running", activity="idle"):
    workers = [{"kind": kind, "cameras": ["door"], "state": state} for kind in ("capture", "tracking")]
    return {"present": {"door": dict(present)}, "workers": workers, "heads": {"door": {"state": activity}}}


def shown_for(features, status):
    made = Entities("homeassistant", ROOT, {"door": features})
    assert max(len(topic) + len(config) for topic, config in made.configs.items()) < MAX_COMMAND_BYTES - 100
    states = made.states(status)
    assert all(topic.isascii() and not {"+", "#", "\0"} & set(topic) for topic in states)
    retained = made.configs | states | {f"{ROOT}/online": b"true"}
    return {name: state for (_, name), state in shown(retained).items()}


@settings(max_examples=15)
@given(st.text(min_size=1, max_size=80))
def test_any_name_of_a_zone_is_only_a_name_and_has_entities_of_its_own(zone):
    zones = tuple({zone, *ALIKE})
    states = shown_for(CameraFeatures(zones), status({"one": [zone], "two": []}))
    assert len(states) == 2 + 2 * len(zones) and states["People"] == b"2"
    assert {name for name, state in states.items() if state == b"ON"} == {"Occupancy", f"{zone} occupancy"}


def test_the_picture_and_the_switch_exist_only_where_they_are_on():
    assert shown_for(CameraFeatures(), status()) == {"Occupancy": b"OFF", "People": b"0"}
    states = shown_for(CameraFeatures(pictures=True, switch=True), status(activity="paused"))
    assert states["Following"] == b"OFF" and "Last visit" in states


def test_a_camera_without_video_is_unavailable():
    assert set(shown_for(CameraFeatures(), status(state="connecting")).values()) == {None}


def test_boxes_and_cameras_whose_names_read_alike_share_no_id():
    cameras = {"a": CameraFeatures(("b",)), "a-b": CameraFeatures(), "a_b": CameraFeatures()}
    first, second = (Entities("homeassistant", root, cameras).configs for root in ("s/x.y", "s/x_y"))
    assert len(entities(first)) == 8 and not first.keys() & second.keys()
