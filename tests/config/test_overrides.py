import os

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


def test_a_setting_of_the_config_can_be_unset_while_running():
    written = overrides.applied(CONFIG, {"cameras.main.control.fixed_zoom": 2})
    changes = {"cameras.main.control.fixed_zoom": "unset", "cameras.main.control.face_size": 0.2}
    control = overrides.applied(written, overrides.changed(written, {}, changes)).cameras["main"].control
    assert (control.fixed_zoom, control.face_size) == (None, 0.2)


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"cameras.main.source": "other.mp4"}, "cannot be changed while running"),
        ({"cameras.door.zones": []}, "no camera 'door'"),
        ({"detection.threshold": 7}, "`detection.threshold`: expected a number <= 1"),
        ({"detection.treshold": 1}, "Did you mean `threshold`"),
        ({"detection.treshold": "unset"}, "Did you mean `threshold`"),
        ({"cameras.main.control.home": [0]}, r"control.home`: home must be \[pan, tilt\]"),
        ({"cameras.main.control.home": [0, 95]}, "from -90 to 90"),
        ({"cameras.main.control.home": [0, 0, 0.5]}, "from 1 to 100"),
        ({"detection.treshold": None}, "no setting `detection.treshold`"),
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


@pytest.mark.parametrize(
    "content",
    [
        b"",
        bytes(4096),
        b'{"version": 1, "sett',
        b'{"version": 3, "settings": {}}',
        b'{"version": 1, "settings": {"\xff": 1}}',
        b'{"version": 1, "settings": {"detection.face_model": "\\ud800"}}',
        b'{"version": 1, "settings": {"detection.face_model": "\\u0000"}}',
        b'{"version": 1, "settings": {"detection.threshold": 1e999}}',
        b'{"version": 2, "settings": {"cameras.main.zones": {"drawn": 1}}}',
        b'{"version": 1, "settings": {"detection.threshold": ' + b"[" * 100_000,
    ],
    ids=lambda content: repr(content[-24:]),
)
def test_a_damaged_file_is_named_and_left_alone(runtime, content):
    overrides.path().parent.mkdir()
    overrides.path().write_bytes(content)
    with pytest.raises(UsageError, match=r"overrides\.json"):
        overrides.load_applied(CONFIG)
    assert overrides.path().read_bytes() == content


def test_a_pipe_in_the_files_place_is_refused(runtime):
    overrides.path().parent.mkdir()
    os.mkfifo(overrides.path())
    with pytest.raises(UsageError, match="a pipe"):
        overrides.load()


@pytest.mark.parametrize("version", ["1", "2.0", '"2"'])
def test_a_file_as_editors_and_scripts_write_it_opens(runtime, version):
    overrides.path().parent.mkdir()
    overrides.path().write_text(
        '\ufeff{"version": ' + version + ',\r\n"settings": {"detection.threshold": 0.5}}\r\n'
    )
    assert overrides.load() == {"detection.threshold": 0.5}


def test_polygons_can_be_drawn_on_a_fixed_camera_and_not_on_one_that_turns():
    zones = {"cameras.main.zones": [{"name": "mat", "kind": "count", "polygon": [[0, 0], [1, 0], [1, 1]]}]}
    fixed, head = single_camera("talk.mp4"), single_camera("talk.mp4", "visca:///dev/ttyUSB0")
    stored = overrides.changed(fixed, {}, zones)
    assert overrides.in_force(overrides.applied(fixed, stored), stored) == zones
    assert overrides.applied(head, stored) == head
    with pytest.raises(UsageError, match="this camera turns"):
        overrides.changed(head, {}, zones)
