"""One run of the daemon with staged incidents and ill-behaved neighbours, and all that is learnt from it."""

import json
import math
import os
import random
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import msgpack
import psutil
import pytest
import zmq
from mcap.reader import make_reader

from foveate import paths
from foveate.bus.broker import MAX_REQUEST_BYTES
from foveate.bus.messages import Command, Event, FrameNotice, Health, Pose, Snapshot, Tracks
from foveate.bus.sockets import BUS, CONTROL, QUEUE_LENGTH, Publisher, Subscriber, address, open_socket
from foveate.recording import blackbox
from foveate.recording.reader import Selection
from foveate.recording.recording import Recording
from foveate.sim.live import Setup, VirtualCamera
from foveate.tools.bus import format
from foveate.tools.postmortem.report.incidents import target_in
from support.daemon import FOVEATE, Daemon, foveate, fresh_places
from support.reports import shown
from support.waiting import wait_for

pytestmark = pytest.mark.timeout(400)

EXAMPLES = Path(__file__).parents[2] / "examples"
PASSWORD = "open-sesame"
CONFIG = """
[recording]
video = true
[publish]
listen = "127.0.0.1:{port}"
[cameras.main]
source = "{camera.source}"
ptz = "{camera.ptz}"
password = "{password}"
"""


def first_line(*command):
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as process:
        try:
            return process.stdout.readline()
        finally:
            process.kill()


def is_centred(tracks):
    target = target_in(tracks)
    return target and math.dist(target.box.centre, (tracks.width / 2, tracks.height / 2)) < tracks.height / 8


def stage_incidents(daemon, camera):
    """When each was staged, and when the daemon had announced it."""
    staged = {}

    def stage(title, fault, mended, announced):
        since = len(daemon.messages)
        daemon.next(Tracks, is_centred)
        daemon.next(Pose, lambda pose: abs(pose.pan_dps) + abs(pose.tilt_dps) < 3)
        before_ns = time.time_ns()
        camera.stage(**fault)
        staged[title] = before_ns, daemon.wait(Event, announced, since).wall_ns
        daemon.next(Health, lambda health: health.sender == "capture/main")
        camera.stage(**mended)
        return len(daemon.messages)

    def fault_of(worker):
        return lambda event: (event.event, event.worker) == ("fault", worker)

    since = stage("Head error", {"port": "unplugged"}, {"port": "plugged"}, fault_of("control/main"))
    daemon.wait(Event, lambda event: event.event == "recovered", since)
    since = stage(
        "Video stalled", {"video_stalled": True}, {"video_stalled": False}, fault_of("capture/main")
    )
    daemon.wait(Event, lambda event: event.event == "recovered", since)
    stage(
        "Target lost", {"people_hidden": True}, {"people_hidden": False}, lambda event: event.event == "lost"
    )
    return staged


def send_garbage(folder):
    chance = random.Random(0)
    greeting = b"\xff" + bytes(8) + b"\x7f\x03\x01NULL" + bytes(48)
    for name in BUS, CONTROL:
        for data in (
            chance.randbytes(100_000),
            greeting + b"\x02" + b"\x7f" * 8,
            greeting + chance.randbytes(999),
        ):
            with socket.socket(socket.AF_UNIX) as raw, suppress(ConnectionError):
                raw.connect(str(folder / name))
                raw.sendall(data)
    for name, kind in (BUS, zmq.XSUB), (BUS, zmq.PUB), (CONTROL, zmq.DEALER):
        with open_socket(kind) as peer:
            peer.connect(address(folder, name))
            peer.send_multipart([b"event/intruder/", msgpack.packb({"event": "x", "reason": "x"})])
            peer.send(bytes([2]) + bytes(40 * MAX_REQUEST_BYTES))
            time.sleep(0.2)
    answers = []
    for data in b"", b"\xc1", b"\x91" * 10_000, msgpack.packb({"request": "move", "pan": float("nan")}):
        with open_socket(zmq.REQ) as line:
            line.connect(address(folder, CONTROL))
            line.send(data)
            assert line.poll(30_000)
            answers.append(msgpack.unpackb(line.recv()))
    return answers


def flood(publisher, listener, count):
    """Fill a frozen subscriber's queue, in bursts that a live one keeps up with."""
    for _ in range(count // 500):
        for _ in range(500):
            publisher.forward(b"padding/test/", msgpack.packb({"padding": bytes(1000)}))
        heard = 0
        while heard < 500:
            batch = list(listener.packed(30))
            assert batch
            heard += len(batch)
        time.sleep(0.05)


def freeze_a_subscriber(daemon):
    """How much the daemon grew while a full queue overflowed, and the frames that the subscriber got."""
    with ExitStack() as stack:
        frozen = stack.enter_context(open_socket(zmq.SUB))
        frozen.rcvhwm = 10
        frozen.subscribe("frame/")
        frozen.subscribe("padding/")
        frozen.connect(address(daemon.folder, BUS))
        listener = stack.enter_context(closing(Subscriber(daemon.folder, [b"padding/"])))
        publisher = stack.enter_context(closing(Publisher(daemon.folder)))
        assert frozen.poll(30_000)
        wait_for(lambda: publisher.forward(b"padding/test/", b"\x80") or list(listener.packed(1)))
        flood(publisher, listener, QUEUE_LENGTH + 2000)
        supervisor = psutil.Process(daemon.process.pid)
        before = supervisor.memory_info().rss
        flood(publisher, listener, QUEUE_LENGTH)
        grown_mb = (supervisor.memory_info().rss - before) / 1e6
        thawed_at, seqs = daemon.next(FrameNotice).seq, [0]
        while seqs[-1] <= thawed_at:
            assert frozen.poll(30_000)
            topic, data = frozen.recv_multipart()
            if topic == b"frame/main/":
                seqs.append(msgpack.unpackb(data)["seq"])
    return grown_mb, seqs[1:]


def fill_the_disk(daemon):
    """For the recorder alone. Returns its two events, between which tracking had to go on."""
    recorder, since = psutil.Process(daemon.running("recorder")["pid"]), len(daemon.messages)
    limits = recorder.rlimit(psutil.RLIMIT_FSIZE)
    recorder.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    fault = daemon.wait(Event, lambda event: (event.event, event.sender) == ("fault", "recorder"), since)
    daemon.next(Tracks)
    recorder.rlimit(psutil.RLIMIT_FSIZE, limits)
    return fault, daemon.wait(Event, lambda e: (e.event, e.sender) == ("recovered", "recorder"), since)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("postmortem")
    run = SimpleNamespace(folder=folder, file=folder / "run.mcap")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    with fresh_places(), VirtualCamera(Setup(scenario="still")) as camera:
        (folder / "foveate.toml").write_text(CONFIG.format(camera=camera, port=port, password=PASSWORD))
        with (
            Daemon("run", folder / "foveate.toml") as daemon,
            subprocess.Popen([*FOVEATE, "bus", "record", run.file, "--wait", "150"]) as recorder,
        ):
            try:
                daemon.wait(Tracks, lambda message: message.target is not None)
                wait_for(lambda: run.file.exists() and run.file.stat().st_size)
                since = len(daemon.messages)
                run.staged = stage_incidents(daemon, camera)
                daemon.wait(Snapshot, since=since)
                assert foveate("ptz", "home").returncode == 0
                daemon.wait(Command, lambda command: command.mode == "manual", since)
                daemon.next(Pose)
                run.examples = {
                    "plain": first_line(EXAMPLES / "plain_subscriber.py", daemon.folder),
                    "typed": first_line(EXAMPLES / "typed_subscriber.py"),
                    "ring": first_line(EXAMPLES / "ring_reader.py"),
                }
                with open_socket(zmq.SUB) as remote:
                    remote.subscribe("track/")
                    remote.connect(f"tcp://127.0.0.1:{port}")
                    run.over_tcp = remote.poll(60_000) and remote.recv()
            finally:
                recorder.send_signal(signal.SIGINT)
            run.recorder_status = recorder.wait(60)

            since = len(daemon.messages)
            run.answers = send_garbage(daemon.folder)
            run.grown_mb, run.frozen_seqs = freeze_a_subscriber(daemon)
            run.full_disk = fill_the_disk(daemon)
            run.pestered = daemon.messages[since:]

            pid = daemon.running("recorder")["pid"]
            state = paths.state_dir()
            run.before_kill = daemon.next(FrameNotice)
            latest = Selection(("frame/",), run.before_kill.wall_ns)
            wait_for(lambda: next(Recording(state).records(latest), None), "the recorder to catch up")
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda: daemon.running("recorder")["pid"] != pid)
            latest = Selection(("frame/",), time.time_ns())
            wait_for(lambda: next(Recording(state).records(latest), None), "the next recorder")
            assert daemon.interrupt() == 0
        yield run


@pytest.fixture(scope="module")
def report(run):
    ran = foveate("bus", "report", "--out", run.folder / "report.html", "--json")
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def test_the_report_names_each_staged_incident_with_its_time(run, report):
    with shown(run.folder / "report.html") as page:
        rows = page.locator("#incidents tbody tr").all_inner_texts()
        for title, (staged_ns, announced_ns) in run.staged.items():
            found = next(
                each
                for each in report["incidents"]
                if each["title"] == title and staged_ns - 1e9 < each["start_ns"] <= announced_ns
            )
            assert any(title in row and format.stamp(found["start_ns"], 1) in row for row in rows)
        page.get_by_role("link", name="Target lost").last.click()
        article = page.locator("article:target")
        assert "probably hidden" in article.inner_text()
        assert article.locator(".plot img").is_visible() and article.locator("figure .target").count()
        assert page.locator("#camera-main .plot img").is_visible()
        assert "cut short" in page.locator(".flaw").first.inner_text()
    assert {"Manual takeover", "Messages missing"} <= {each["title"] for each in report["incidents"]}


def test_a_finished_recording_opens_in_the_standard_reader_and_holds_no_password(run):
    assert run.recorder_status == 0
    with run.file.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        schema, channel, message = next(reader.iter_messages(["track/main/"]))
        assert (schema.encoding, channel.message_encoding) == ("jsonschema", "msgpack")
        assert msgpack.unpackb(message.data)["width"] == 640
        assert sum(1 for _ in reader.iter_messages()) == Recording(run.file).contents.counts.total()
        (manifest,) = reader.iter_metadata()
    assert "main" in json.loads(manifest.metadata["config"])["cameras"]
    for path in run.file, *blackbox.files(paths.state_dir() / blackbox.FOLDER):
        assert PASSWORD.encode() not in path.read_bytes()


def test_the_recording_and_the_black_box_replay_identically_unless_a_setting_is_changed(run):
    for source in [run.file], []:
        ran = foveate("bus", "replay", *source, "--json")
        assert ran.returncode == 0, ran.stdout
        assert json.loads(ran.stdout)["cameras"][0]["commands"] > 0
    changed = foveate("bus", "replay", "--set", "home=[20, 5]")
    assert changed.returncode == 1 and "First difference at" in changed.stdout


def test_a_killed_recorder_leaves_a_cut_file_and_its_successor_starts_another(run):
    killed, after = Recording(paths.state_dir()).files[-2:]
    assert (killed.state, after.state) == ("cut", "finished")
    assert killed.contents.end_ns >= run.before_kill.wall_ns


def test_a_full_disk_is_announced_and_so_is_the_loss_when_recording_resumes(run):
    fault, recovered = run.full_disk
    assert "recording is interrupted: cannot write in" in fault.reason
    assert int(re.fullmatch(r"recording goes on; (\d+) messages were lost", recovered.reason)[1]) > 0


def test_garbage_is_refused_and_never_published(run):
    assert all(not answer["ok"] and "malformed" in answer["error"] for answer in run.answers)
    assert not [m for m in run.pestered if m.sender == "intruder" or getattr(m, "event", "") == "restart"]


def test_a_frozen_subscriber_sees_its_gap_and_costs_no_frame_and_bounded_memory(run):
    assert max(b - a for a, b in pairwise(run.frozen_seqs)) > 1
    for kind in FrameNotice, Tracks:
        assert {b.seq - a.seq for a, b in pairwise(m for m in run.pestered if isinstance(m, kind))} == {1}
    assert run.grown_mb < 5  # Twice that was sent past the full queue.


def test_the_bus_is_published_over_tcp(run):
    assert run.over_tcp == b"track/main/"


def test_the_examples_run(run):
    assert run.examples["plain"].startswith("track/main/ ")
    assert run.examples["typed"].startswith("main: ")
    assert "shape (360, 640, 3)" in run.examples["ring"]
