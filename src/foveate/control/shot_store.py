"""A camera's named shots in the state folder.

Each change reads the file and replaces it whole, so one that cannot be read is never written over.
"""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from foveate import paths
from foveate.atomic_write import ordinary_file, replace_file
from foveate.control.shots import MAX_SHOTS, NamedShot, clean_name, find_shot, no_such_shot
from foveate.errors import FoveateError, UsageError

Shots = tuple[NamedShot, ...]


class _StoredShots(Struct):
    version: Literal[1]
    shots: Annotated[Shots, Meta(max_length=MAX_SHOTS)]


def path_of(camera: str) -> Path:
    return paths.state_dir() / "shots" / f"{camera}.json"


def load(camera: str) -> Shots:
    path = path_of(camera)
    try:
        return msgspec.json.decode(ordinary_file(path).read_text("utf-8-sig"), type=_StoredShots).shots
    except (FileNotFoundError, NotADirectoryError):
        return ()
    except (OSError, ValueError, RecursionError) as error:
        raise FoveateError(f"cannot read the shots in {path}: {error}. Fix or delete the file.") from None


def store(camera: str, shot: NamedShot, *, overwrite: bool) -> Shots:
    shots = load(camera)
    if old := find_shot(shots, shot.name):
        if not overwrite:
            raise UsageError(
                f"there is a shot {old.name!r} already. Choose another name, or ask to replace it."
            )
        return _save(camera, tuple(shot if each is old else each for each in shots))
    if len(shots) >= MAX_SHOTS:
        raise UsageError(f"a camera can have at most {MAX_SHOTS} shots. Delete one first.")
    return _save(camera, (*shots, shot))


def rename(camera: str, name: str, to: str) -> Shots:
    shots = load(camera)
    old = _named(shots, name)
    if (other := find_shot(shots, to)) and other is not old:
        raise UsageError(f"there is a shot {other.name!r} already. Choose another name.")
    return _save(camera, tuple(replace(old, name=clean_name(to)) if each is old else each for each in shots))


def delete(camera: str, name: str) -> Shots:
    shots = load(camera)
    old = _named(shots, name)
    return _save(camera, tuple(each for each in shots if each is not old))


def _named(shots: Shots, name: str) -> NamedShot:
    if (shot := find_shot(shots, name)) is None:
        raise UsageError(no_such_shot(shots, name))
    return shot


def _save(camera: str, shots: Shots) -> Shots:
    replace_file(path_of(camera), msgspec.json.format(msgspec.json.encode(_StoredShots(1, shots))) + b"\n")
    return shots
