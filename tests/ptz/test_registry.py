"""The table of drivers is the only place, outside a driver's own folder, that tells protocols apart."""

import ast
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import msgspec
import pytest

import foveate
from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.ptz.connect import plugin_of
from foveate.ptz.plugin import Plugin
from foveate.ptz.registry import DRIVERS, WIRE_ALIASES
from foveate.sim.servers.cameras import CAMERA_TYPES, virtual_address
from foveate.tools.commands.simulate import simulate

SOURCE = Path(foveate.__file__).parent
FOLDERS = {row.folder for row in DRIVERS.values()}
NAMES = {*DRIVERS, *WIRE_ALIASES, *FOLDERS}
TABLES = ("ptz/registry.py", "sim/servers/cameras.py")


def schemes_tested_in(code):
    """The protocols' names that code compares with, matches, takes as a prefix or uses as a key."""
    tests = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Compare):
            tests += [node.left, *node.comparators]
        elif isinstance(node, ast.MatchValue):
            tests.append(node.value)
        elif isinstance(node, ast.Dict):
            tests += node.keys
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("startswith", "endswith"):
            tests += node.args
    values = (value for test in tests for value in getattr(test, "elts", [test]))
    return {value.value for value in values if isinstance(value, ast.Constant)} & NAMES


@pytest.mark.parametrize(
    "code",
    ['a == "uvc"', 'a in ("x", "uvc")', 'a.startswith("uvc")', '{"uvc": 1}', 'match a:\n case "uvc": pass'],
)
def test_each_way_of_testing_a_scheme_is_noticed(code):
    assert schemes_tested_in(code) == {"uvc"}


def test_a_scheme_is_tested_only_in_its_own_folder_and_the_tables():
    packages = [path for path in SOURCE.iterdir() if path.is_dir()]  # Some are symlinks, which rglob skips.
    files = {path for package in packages for path in package.rglob("*.py")} | set(SOURCE.glob("*.py"))
    assert SOURCE / "tools/cli.py" in files
    found = {}
    for path in files:
        name = str(path.relative_to(SOURCE))
        own = {scheme for scheme, row in DRIVERS.items() if name.startswith(f"ptz/drivers/{row.folder}/")}
        if name not in TABLES and (names := schemes_tested_in(path.read_text()) - own):
            found[name] = names
    assert not found


def test_each_folder_has_a_row_a_plugin_and_a_virtual_camera():
    assert {path.parent.name for path in SOURCE.glob("ptz/drivers/*/driver.py")} == FOLDERS
    assert all(isinstance(plugin_of(row), Plugin) for row in DRIVERS.values())
    assert set(CAMERA_TYPES) == {row.folder for row in DRIVERS.values() if row.physical}


def test_simulate_offers_each_scheme_that_can_be_served():
    served = {scheme for scheme, row in DRIVERS.items() if row.port or row.transport == "serial"}
    assert set(get_args(get_type_hints(simulate)["protocol"])) == served


@pytest.mark.parametrize("kind", ["visca?address=3", "pelco-d+tcp?pan=90,-90.5&goto=no", "onvif?tls=yes"])
def test_an_address_reaches_another_process_whole(kind):
    address = virtual_address(kind)
    assert msgspec.json.decode(msgspec.json.encode(address), type=PtzAddress) == address
    assert parse_ptz(str(address)) == address


def test_an_address_loads_no_driver_and_preparing_a_stop_only_its_own():
    script = """
import sys
def loaded():
    print(sorted({name.split(".")[3] for name in sys.modules if name.startswith("foveate.ptz.drivers.")}))
from foveate.ptz.address import parse_ptz
head = parse_ptz("pelco-d:///dev/ttyS0?address=2")
from foveate.ptz.emergency_stop import prepare
loaded()
prepare({"main": head})
loaded()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n['pelco']\n"
