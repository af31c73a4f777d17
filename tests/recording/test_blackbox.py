import errno
import os
import random
import resource
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from msgspec.structs import replace

from foveate.errors import FoveateError
from foveate.recording import blackbox
from foveate.recording.blackbox import BlackBox
from foveate.recording.format import Record
from foveate.recording.recording import Recording
from foveate.recording.settings import RecordingSettings
from foveate.recording.write_queue import WriteQueue
from support.mounts import small, with_mounts
from support.recordings import MANIFEST, at
from support.waiting import wait_for


def records(first, count=1, size=10):
    return [
        Record("new/main/", at(n), n, random.Random(n).randbytes(size)) for n in range(first, first + count)
    ]


def seqs(folder):
    return [record.seq for record in Recording(folder).records()]


def test_files_rotate_under_the_size_cap_and_only_its_own_are_deleted(tmp_path):
    others = [tmp_path / name for name in ("keep.mcap", "blackbox-notes.mcap")]
    for path in others:
        path.write_text("mine")
    (link := tmp_path / "blackbox-000000-20200101T000000Z.mcap").symlink_to(others[0])
    box = BlackBox(tmp_path, RecordingSettings(max_mb=10))
    for n in range(150):
        box.write(MANIFEST, records(n, size=100_000))
        assert sum(path.stat().st_size for path in blackbox.files(tmp_path)) <= 10e6
    box.finish()
    kept = seqs(tmp_path)
    assert kept == list(range(kept[0], 150)) and 85 <= len(kept) < 100
    assert all(path.read_text() == "mine" for path in (*others, link))
    assert all(file.contents.manifest == MANIFEST for file in Recording(tmp_path).files)


def test_files_past_the_age_cap_go_unless_another_daemon_is_writing_them(tmp_path):
    old, young, busy, new = (BlackBox(tmp_path, RecordingSettings(max_days=1)) for _ in range(4))
    for n, box in enumerate((old, young, busy)):
        box.write(MANIFEST, records(n))
    old.finish()
    young.finish()
    for path in blackbox.files(tmp_path)[::2]:
        os.utime(path, (0, time.time() - 2 * 86_400))
    new.write(MANIFEST, records(3))
    assert seqs(tmp_path) == [1, 2, 3]
    busy.finish()
    new.finish()


@pytest.mark.parametrize(("shared", "mode"), [(False, 0o700), (True, 0o750)])
def test_only_the_service_lets_its_group_in(tmp_path, shared, mode):
    box = BlackBox(tmp_path / "recordings", RecordingSettings(), shared)
    box.write(MANIFEST, records(0))
    box.finish()
    assert box.folder.stat().st_mode & 0o777 == mode


def test_new_settings_stay_in_the_file_and_a_new_clock_starts_another(tmp_path):
    box = BlackBox(tmp_path, RecordingSettings())
    adjusted, jumped = replace(MANIFEST, config={"a": 1}), replace(MANIFEST, epoch=2)
    for n, manifest in enumerate((MANIFEST, adjusted, jumped)):
        box.write(manifest, records(n))
    box.finish()
    assert list(Recording(tmp_path).read()) == [
        MANIFEST,
        *records(0),
        adjusted,
        *records(1),
        jumped,
        *records(2),
    ]
    assert len(blackbox.files(tmp_path)) == 2


@contextmanager
def no_room_past(size_bytes):
    """The kernel then writes part of a chunk and refuses the rest, as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def next_event(queue, ahead_s=0.0):
    return wait_for(lambda: queue.put(MANIFEST, []) or queue.poll_event(time.monotonic() + ahead_s), "news")


def test_a_full_disk_is_reported_with_the_loss_and_recording_resumes(tmp_path):
    with closing(WriteQueue(BlackBox(tmp_path, RecordingSettings()))) as queue:
        queue.put(MANIFEST, records(0, 3))
        wait_for(lambda: blackbox.files(tmp_path) and seqs(tmp_path))
        with no_room_past(10_000_000):
            queue.put(MANIFEST, records(3, 4, size=3_000_000))
            fault = next_event(queue)
        assert fault.event == "fault" and os.strerror(errno.EFBIG) in fault.reason
        queue.put(MANIFEST, records(7, 2))
        assert next_event(queue).reason == "recording goes on; 4 messages were lost"
    assert {0, 1, 2, 7, 8} <= set(seqs(tmp_path)) and 6 not in seqs(tmp_path)


def test_a_disk_that_stays_full_collects_no_empty_files(tmp_path):
    box = BlackBox(tmp_path, RecordingSettings())
    for n in range(3):
        with pytest.raises(OSError), no_room_past(5):
            box.write(MANIFEST, records(n))
    assert not list(tmp_path.iterdir())


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 4 MB. It is reached through a waiting process, in whose namespace it is mounted."""
    wait = [sys.executable, "-c", "print(flush=True); open(0).read()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*with_mounts(small(tmp_path, 4_000_000)), *wait], **pipes) as holder:
        assert holder.stdout.readline()
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def fill(path):
    with pytest.raises(OSError, match="No space"), path.open("ab") as file:
        file.write(bytes(5_000_000))


def test_on_a_disk_smaller_than_the_cap_the_oldest_files_go_and_no_message_is_refused(small_disk):
    box = BlackBox(small_disk, RecordingSettings())
    for n in range(600):
        box.write(MANIFEST, records(n, size=20_000))
    box.finish()
    kept = seqs(small_disk)
    assert kept == list(range(kept[0], 600)) and len(kept) > 150
    (small_disk / "calibration").write_bytes(bytes(200_000))


def test_a_disk_that_an_earlier_run_left_full_is_recorded_on(small_disk):
    fill(small_disk / "blackbox-000001-20270101T000000Z.mcap")
    box = BlackBox(small_disk, RecordingSettings())
    box.write(MANIFEST, records(0))
    box.finish()
    assert seqs(small_disk) == [0]


def test_another_program_that_takes_all_the_room_cannot_erase_the_latest_history(small_disk):
    box = BlackBox(small_disk, RecordingSettings())
    for n in range(100):
        box.write(MANIFEST, records(n, size=20_000))
    box.finish()
    written = []
    for n in range(100, 400):
        fill(small_disk / "log")
        with suppress(OSError):
            box.write(MANIFEST, records(n, size=20_000))
            written.append(n)
    assert max([99, *written]) in seqs(small_disk)
    (small_disk / "log").unlink()
    box.write(MANIFEST, records(400))
    box.finish()
    assert seqs(small_disk)[-1] == 400


def test_a_stalled_disk_never_holds_up_the_listener_and_its_backlog_is_bounded(tmp_path):
    entered, released = threading.Event(), threading.Event()

    class Stalling(BlackBox):
        def write(self, manifest, records):
            entered.set()
            assert released.wait(60)
            super().write(manifest, records)

    with closing(WriteQueue(Stalling(tmp_path, RecordingSettings()), max_waiting_bytes=10_000)) as queue:
        queue.put(MANIFEST, records(0, size=800))
        assert entered.wait(60)
        for n in range(1, 50):
            queue.put(MANIFEST, records(n, size=800))
        assert queue.lost == 40 and next_event(queue, ahead_s=10).event == "stall"
        released.set()
        assert next_event(queue).reason == "recording goes on; 40 messages were lost"

        def all_written():
            queue.put(MANIFEST, [])
            with suppress(FoveateError):  # The first file may not be there yet.
                return len(seqs(tmp_path)) == 10

        wait_for(all_written)
    assert seqs(tmp_path) == list(range(10))
