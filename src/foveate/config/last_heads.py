"""The heads that the daemon steers, noted in its runtime folder for whoever must stop them after a crash.

The config cannot stand in for this: it may have been edited, or spoilt, since the daemon read it.
"""

from pathlib import Path

from foveate.bus.codec import pack, unpack
from foveate.config.model import Config
from foveate.ptz.address import PtzAddress
from foveate.storage import replace_file

_NAME = "heads.msgpack"


def note(runtime_dir: Path, config: Config) -> None:
    replace_file(runtime_dir / _NAME, pack(Config(cameras=config.cameras)), 0o600)


def forget(runtime_dir: Path) -> None:
    (runtime_dir / _NAME).unlink(missing_ok=True)


def left_in(runtime_dir: Path) -> dict[str, PtzAddress]:
    """Empty after a clean exit, and for anyone but the daemon's user."""
    try:
        return unpack((runtime_dir / _NAME).read_bytes(), Config).heads()
    except OSError:
        return {}
