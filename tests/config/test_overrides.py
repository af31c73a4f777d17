import pytest

from foveate.config import overrides, single_camera
from foveate.errors import UsageError

CONFIG = single_camera("talk.mp4", "/dev/ttyUSB0")
ZONE = {"name": "poster", "kind": "exclude", "pan": [10, 20]}


def test_overrides_lie_over_the_config_until_taken_away():
    changes = {"cameras.main.zones": [ZONE], "detection.threshold": 0.5}
    made = overrides.changed(CONFIG, {}, changes)
    config = overrides.applied(CONFIG, made)
    assert (config.detection.threshold, config.cameras["main"].zones[0].pan) == (0.5, (10, 20))
    assert overrides.applied(CONFIG, overrides.changed(CONFIG, made, dict.fromkeys(changes))) == CONFIG


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"cameras.main.source": "other.mp4"}, "cannot be changed while running"),
        ({"cameras.door.zones": []}, "no camera 'door'"),
        ({"detection.threshold": 7}, "`detection.threshold`: expected a number <= 1"),
        ({"detection.treshold": 1}, "Did you mean `threshold`"),
    ],
)
def test_a_bad_change_is_named(changes, says):
    with pytest.raises(UsageError, match=says):
        overrides.applied(CONFIG, overrides.changed(CONFIG, {}, changes))


def test_zones_are_refused_without_a_head_and_stored_ones_wait_for_it():
    fixed, zones = single_camera("talk.mp4"), {"cameras.main.zones": [ZONE]}
    with pytest.raises(UsageError, match="does not report where it points"):
        overrides.changed(fixed, {}, zones)
    assert overrides.applied(fixed, zones) == fixed


def test_a_file_of_version_1_opens_and_keeps_what_belongs_to_absent_cameras(runtime):
    overrides.path().parent.mkdir()
    overrides.path().write_text('{"version": 1, "settings": {"cameras.door.tracking.kalman": true}}')
    assert overrides.applied(CONFIG, overrides.load()) == CONFIG
    overrides.save(overrides.changed(CONFIG, overrides.load(), {"detection.threshold": 0.5}))
    assert overrides.load() == {"cameras.door.tracking.kalman": True, "detection.threshold": 0.5}


def test_a_damaged_file_is_named_and_left_alone(runtime):
    overrides.path().parent.mkdir()
    overrides.path().write_text('{"version": 1, "sett')
    with pytest.raises(UsageError, match=r"overrides\.json"):
        overrides.load()
