"""The VISCA driver among faulty heads, wires and networks, in virtual time."""

import itertools

import pytest

from foveate.ptz.drivers.visca.models import MODELS
from foveate.ptz.link import Exchange, Reading, Ready, Sent
from foveate.ptz.motion import Drive, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.sim.head import VirtualHead
from foveate.sim.servers.visca import ViscaCamera
from support.heads import Bench

TRANSPORTS = pytest.mark.parametrize("kind", ["visca", "visca+udp", "visca+udp?framing=raw"])


def camera_of(name):
    return ViscaCamera(VirtualHead(MODELS[name].profile))


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if model.model_ids])
def test_the_version_reply_picks_the_profile(name):
    bench = Bench("visca", camera_of(name)).ready()
    assert bench.profile.name == name and not bench.warnings()


@pytest.mark.parametrize("name", MODELS)
def test_every_profile_reaches_its_corners_with_legal_bytes(name):
    bench = Bench(f"visca?profile={name}").ready()
    bench.camera.faults.strict = True
    pan, tilt = bench.profile.pan, bench.profile.tilt
    for corner in (pan.min_deg, tilt.max_deg), (pan.max_deg, tilt.min_deg):
        assert bench.settle(TurnTo(*corner))[:2] == pytest.approx(corner, abs=0.1)
        assert bench.next(Reading).pose[:2] == pytest.approx(corner, abs=0.1)
    for motion in (
        Drive(0, 1),
        Drive(-99, 0),
        Zoom(1),
        Zoom(-99),
        ZoomTo(0.2),
        UsePreset(0, store=True),
        StopAll(),
    ):
        bench.send(motion)
        bench.run(0.2)
    assert not bench.camera.refused and not bench.warnings()


@pytest.mark.parametrize(("name", "guess"), [("ptzoptics-20x", "generic"), ("brc-h700", "brc-x1000")])
def test_an_unknown_model_is_guessed_from_its_position_layout(name, guess):
    bench = Bench("visca", camera_of(name)).ready()
    assert bench.profile.name == guess and "?profile=" in bench.warnings()[0]


def test_a_preset_that_would_open_the_menu_is_refused():
    bench = Bench("visca?profile=ptzoptics").ready()
    bench.settle(UsePreset(95))
    assert bench.warnings() == ["preset 95 is reserved on a ptzoptics-20x head"]


@TRANSPORTS
@pytest.mark.parametrize("fault", [{"lost_stops": 3}, {"full_buffer": 5}, {"no_acks": True}], ids=str)
def test_stop_gets_through(kind, fault):
    bench = Bench(kind).ready()
    bench.send(Drive(5, 0), Zoom(1))
    bench.run(0.5)
    vars(bench.camera.faults).update(fault)
    bench.send(StopAll())
    bench.until(bench.link.stopped, 1.5)
    bench.until(lambda: not bench.moving(), 0.1)


@TRANSPORTS
@pytest.mark.parametrize("motion", [StopAll(), Drive(-3, 0)], ids=str)
def test_a_move_that_nothing_but_a_cancel_interrupts_is_cancelled(kind, motion):
    bench = Bench(kind).ready()
    bench.camera.faults.stubborn = bench.camera.faults.never_completes = True
    bench.send(TurnTo(90, 0, speed=3), ZoomTo(1))
    bench.run(0.5)
    bench.send(motion)
    bench.until(lambda: bench.head.velocity(bench.now_ns)[0] <= 0, 0.4)


@TRANSPORTS
def test_a_drive_that_meets_a_full_buffer_is_reported_and_sent_again(kind):
    bench = Bench(kind).ready()
    bench.run(0.5)
    bench.camera.faults.full_buffer = 6
    bench.send(Drive(5, 0))
    bench.until(bench.moving, 1)
    assert bench.warnings() == ["the head refused Drive: command buffer full"]


@TRANSPORTS
def test_the_errors_of_a_head_in_standby_are_visible(kind):
    bench = Bench(kind).ready()
    bench.run(0.5)
    bench.camera.powered = False
    bench.send(Drive(5, 0))
    bench.run(0.5)
    assert "standby" in bench.warnings()[0]


@pytest.mark.parametrize("kind", ["visca", "visca+tcp", "pelco-d"])
@pytest.mark.parametrize(
    "faults",
    [
        {"split": True},
        {"twice": 0.5},
        {"noise": 0.5},
        {"jitter_s": 0.08},
        {"split": True, "twice": 0.3, "noise": 0.3},
    ],
    ids=str,
)
def test_control_goes_on_when_replies_come_split_twice_late_or_amid_noise(kind, faults):
    bench = Bench(kind, **faults).ready()
    for way in (1, -1) * 5:
        bench.send(Drive(3 * way, 0))
        bench.run(1)
        assert bench.head.velocity(bench.now_ns)[0] * way > 0
    readings = bench.seen(Reading)
    assert len(readings) > 12 and not bench.outages()
    assert max(abs(reading.pan_deg - bench.head.pose(reading.t_ns).pan_deg) for reading in readings) < 1


def test_replies_that_come_merged_are_told_apart():
    bench = Bench("visca")
    read, held = bench.port.read, []

    def in_lumps(now_ns):
        held.extend(read(now_ns))
        return [b"".join(held.pop(0) for _ in held.copy())] if held and now_ns // 25_000_000 % 2 else []

    bench.port.read = in_lumps
    assert bench.ready().settle(TurnTo(20, 5))[:2] == pytest.approx((20, 5))
    assert bench.next(Reading).pose[:2] == pytest.approx((20, 5)) and not bench.outages()


def test_a_head_that_answers_after_two_seconds_is_stopped_and_never_steered():
    bench = Bench("visca", reply_delay_s=2.0)
    bench.head.apply(Drive(3, 0), 0)
    bench.run(20)
    assert bench.outages() and not bench.seen(Ready) and not bench.moving()


def test_a_head_that_restarts_is_numbered_again():
    bench = Bench("visca").ready()
    bench.camera.restart(bench.now_ns)
    bench.ready()
    assert bench.settle(TurnTo(10, 0)).pan_deg == pytest.approx(10)


@pytest.mark.parametrize("kind", ["visca+udp", "visca+udp?framing=raw"])
@pytest.mark.parametrize("seed", range(3))
def test_every_last_word_gets_through_loss_and_reordering(kind, seed):
    bench = Bench(kind, seed=seed, loss=0.1, jitter_s=0.05).ready()
    for last in (StopAll(), Drive(0, 0)) * 10:
        for code in 3, -3:
            bench.send(Drive(code, 0))
            bench.run(0.2)
        bench.send(last)
        bench.run(1.5)
        assert not bench.moving()
    assert not bench.outages()


def test_a_camera_at_the_end_of_a_slow_network_is_steered():
    bench = Bench("visca+udp", delay_s=0.1).ready(10)
    bench.send(Drive(3, 0))
    bench.run(2)
    reading = bench.next(Reading)
    assert (
        reading.pan_deg == pytest.approx(bench.head.pose(reading.t_ns).pan_deg, abs=0.2)
        and reading.pan_deg > 10
    )


def test_the_sequence_is_reset_after_another_controller_has_moved_it_on():
    bench = Bench("visca+udp").ready()
    bench.port._channel._device._sequence = 5000
    bench.run(0.5)
    bench.next(Reading, 0.3)
    assert not bench.outages()


def test_a_repeated_command_keeps_its_sequence_number():
    bench = Bench("visca+udp").ready()
    bench.run(0.5)
    bench.faults.cut, since = True, len(bench.reports)
    bench.send(UsePreset(1, store=True))
    bench.run(0.08)
    stores = [exchange.data for exchange in bench.seen(Exchange, since) if b"\x04\x3f" in exchange.data]
    assert len(stores) == 2 and stores[0] == stores[1]


def busy_chain(kind, count):
    """Every camera is given a new speed 30 times a second."""
    bench = Bench(kind, count=count)
    bench.until(lambda: len(bench.seen(Ready)) == count, 10)
    names, since = ["main", *map(str, range(2, count + 1))], len(bench.reports)
    for code in itertools.islice(itertools.cycle([1, 2]), 150):
        for name in names:
            bench.send(Drive(code, 0), camera=name)
        bench.run(1 / 30)
    return bench, names, since


@pytest.mark.parametrize(("kind", "count"), [("visca", 3), ("visca", 7), ("pelco-d", 3)])
def test_heads_on_one_line_share_it_fairly(kind, count):
    bench, names, since = busy_chain(kind, count)
    for report in Sent, Reading:
        counts = [len(bench.seen(report, since, name)) for name in names]
        assert min(counts) >= max(3, 0.75 * max(counts)), counts
    assert all(camera.head.moving(bench.now_ns) for camera in bench.cameras) and not bench.outages()


@pytest.mark.parametrize(("kind", "count"), [("visca", 7), ("pelco-d", 3)])
def test_a_stop_is_the_next_thing_on_a_busy_line(kind, count):
    bench, names, _ = busy_chain(kind, count)
    since = len(bench.reports)
    bench.send(StopAll(), camera=names[-1])
    bench.run(0.4)
    first = next(exchange for exchange in bench.seen(Exchange, since) if exchange.direction == "tx")
    assert first.camera == names[-1] and bench.seen(Sent, since)[0].motion == StopAll()
    assert [camera.head.moving(bench.now_ns) for camera in bench.cameras] == [True] * (count - 1) + [False]


def test_a_dead_head_leaves_the_line_to_the_others():
    bench = Bench("visca", count=2)
    bench.until(lambda: len(bench.seen(Ready)) == 2)
    bench.cameras[1].receive = lambda packet: None
    bench.until(bench.outages)
    since = len(bench.reports)
    bench.run(5)
    assert len(bench.seen(Reading, since, "main")) > 35
    assert all("address=2" in outage for outage in bench.outages())
