"""Zones of the config and zones drawn while running."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.config import Config, overrides
from foveate.config.validation import convert
from foveate.errors import UsageError

ZONES = "cameras.main.zones"


def zones(names):
    return [{"name": name, "kind": "exclude", "pan": [10, 20], "tilt": [0, 5]} for name in names]


def written(names, camera="main"):
    return convert({"cameras": {camera: {"source": "x", "ptz": "digital", "zones": zones(names)}}}, Config)


def acting(config, stored):
    return "".join(zone.name for zone in overrides.applied(config, stored).cameras["main"].zones)


def store_version_1(names):
    overrides.path().parent.mkdir()
    overrides.path().write_text(json.dumps({"version": 1, "settings": {ZONES: zones(names)}}))


@given(*[st.sets(st.sampled_from("abcde")).map(sorted)] * 2)
def test_the_list_asked_for_acts_and_so_does_what_the_config_gains(in_config, asked):
    config = written(in_config)
    stored = overrides.changed(config, {}, {ZONES: zones(asked)})
    assert sorted(acting(config, stored)) == asked
    assert sorted(acting(written([*in_config, "z"]), stored)) == [*asked, "z"]


def test_the_configs_zones_are_not_copied_so_one_that_leaves_it_is_gone():
    stored = overrides.changed(written("a"), {}, {ZONES: zones("ad")})
    assert stored == {ZONES: {"drawn": zones("d"), "disabled": []}}
    assert acting(written(""), stored) == "d"


def test_the_override_reads_back_as_the_whole_list():
    stored = overrides.changed(written("ab"), {}, {ZONES: {"drawn": zones("d"), "disabled": zones("b")}})
    assert overrides.in_force(overrides.applied(written("ab"), stored), stored) == {ZONES: zones("ad")}


def test_a_drawn_zone_that_is_copied_into_the_config_acts_once():
    assert acting(written("d"), overrides.changed(written(""), {}, {ZONES: zones("d")})) == "d"


def test_a_disabled_zone_acts_when_it_is_put_back_into_the_config(runtime):
    stored = overrides.changed(written("a"), {}, {ZONES: []})
    assert acting(written("a"), overrides.rebase(written("a"), stored)) == ""
    assert acting(written("a"), overrides.rebase(written(""), stored)) == "a"


def test_version_1_is_migrated_once_so_that_the_same_zones_act(runtime):
    store_version_1("ad")
    overrides.rebase(written("ab"), overrides.load())
    assert json.loads(overrides.path().read_text()) == {
        "version": 2,
        "settings": {ZONES: {"drawn": zones("d"), "disabled": zones("b")}},
    }
    assert acting(written("ab"), overrides.load()) == "ad"
    assert acting(written("abc"), overrides.rebase(written("abc"), overrides.load())) == "acd"


def test_version_1_zones_of_an_absent_camera_are_migrated_when_it_returns(runtime):
    store_version_1("ad")
    overrides.save(overrides.rebase(written("", "door"), overrides.load()))
    overrides.rebase(written("ab"), overrides.load())
    assert acting(written("abc"), overrides.load()) == "acd"


def test_a_migration_that_cannot_be_saved_acts_all_the_same(runtime, caplog):
    overrides.path().parent.touch()
    assert acting(written("abc"), overrides.rebase(written("ab"), {ZONES: zones("ad")})) == "acd"
    assert "cannot write" in caplog.text


def test_the_limit_counts_zones_of_both_origins():
    stored = overrides.changed(written(""), {}, {ZONES: zones("d")})
    with pytest.raises(UsageError, match=r"`cameras\.main\.zones`.*100 zones, drawn ones included"):
        overrides.applied(written(map(str, range(100))), stored)
