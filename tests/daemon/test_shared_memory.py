import shutil
from contextlib import closing

import pytest

from foveate.bus.segments import allocate
from foveate.daemon.shared_memory import SHM, RingAllocator, name_prefix
from foveate.errors import FoveateError


def segments(folder):
    return list(SHM.glob(f"{name_prefix(folder)}*"))


def test_leftovers_go_at_start_but_another_daemons_segments_stay(tmp_path):
    other = RingAllocator(tmp_path / "other", None)
    other.reserve("capture/main", 4096)
    (SHM / f"{name_prefix(tmp_path)}left").touch()
    RingAllocator(tmp_path, None)
    assert (len(segments(tmp_path)), len(segments(tmp_path / "other"))) == (0, 1)
    other.close()
    assert not segments(tmp_path / "other")


def test_the_supervisor_leaves_the_slow_taking_of_pages_to_the_writer(tmp_path):
    with closing(RingAllocator(tmp_path, None)) as rings:
        name, _ = rings.reserve("capture/main", 1 << 20)
        assert (SHM / name).stat().st_blocks == 0
        allocate(name, 1 << 20)
        assert (SHM / name).stat().st_blocks * 512 >= 1 << 20


def test_too_little_room_names_the_bytes_needed_and_free_and_takes_none(tmp_path):
    with closing(RingAllocator(tmp_path, None)) as rings:
        name, _ = rings.reserve("capture/main", size := 2 * shutil.disk_usage(SHM).total)
        with pytest.raises(FoveateError, match=rf"needs {size:,} bytes, and [\d,]+ are free"):
            allocate(name, size)
        assert (SHM / name).stat().st_blocks == 0
    assert not segments(tmp_path)
