"""The heads that may be moving, listed in the runtime folder for whoever must stop them after the daemon.

The config cannot stand in for this: it may have been edited, or spoilt, since the daemon read it.
"""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from foveate.atomic_write import ordinary_file, replace_runtime_file
from foveate.bus.codec import pack, unpack
from foveate.errors import FoveateError, UsageError
from foveate.ptz.address import PtzAddress, group_by_link

_Heads = list[tuple[str, PtzAddress]]


class _StoredHeads(Struct):
    version: Literal[3]
    crc32: int
    heads: bytes
    """Packed pairs of camera and address. A camera whose address was changed can have two."""


def path(runtime_dir: Path) -> Path:
    return runtime_dir / "heads.msgpack"


def save(runtime_dir: Path, heads: Iterable[tuple[str, PtzAddress]]) -> None:
    """Of two addresses of one head, the first is kept. Without heads there is no file."""
    distinct: dict[object, tuple[str, PtzAddress]] = {}
    for camera, head in heads:
        if head.driver.physical:
            distinct.setdefault(head.head_key, (camera, head))
    if distinct:
        packed = pack(list(distinct.values()))
        replace_runtime_file(path(runtime_dir), pack(_StoredHeads(3, zlib.crc32(packed), packed)))
    else:
        path(runtime_dir).unlink(missing_ok=True)


def load(runtime_dir: Path, *, strict: bool = False) -> _Heads:
    """Empty after a clean exit, and for anyone but the daemon's user. Damage is an error only if `strict`."""
    try:
        content = ordinary_file(path(runtime_dir)).read_bytes()
    except OSError:
        return []
    with suppress(ValueError):
        stored = unpack(content, _StoredHeads)
        if zlib.crc32(stored.heads) == stored.crc32:
            return unpack(stored.heads, _Heads)
    if strict:
        raise FoveateError(f"{path(runtime_dir)} is damaged. Use `foveate ptz stop --config FILE`.")
    return []


def load_by_camera(runtime_dir: Path, *, strict: bool = False) -> dict[str, PtzAddress]:
    """The listed heads by camera, fit to be opened together. A camera's further heads get a `'` each."""
    heads: dict[str, PtzAddress] = {}
    for camera, head in load(runtime_dir, strict=strict):
        name = camera
        while name in heads:
            name += "'"
        with suppress(UsageError):  # A line that has since been given another protocol or baud rate.
            group_by_link(heads | {name: head})
            heads[name] = head
    return heads
