"""The VISCA driver and the ways in which real models differ, in virtual time."""

import pytest

from foveate.ptz.drivers.visca.models import MODELS
from foveate.ptz.link import Exchange, Reading, Ready
from foveate.ptz.motion import Drive, StopAll, TurnTo
from foveate.sim.head import VirtualHead
from foveate.sim.quirks import parse_quirks
from foveate.sim.servers.visca import ViscaCamera
from support.heads import Bench

NETWORKS = ["visca+udp", "visca+udp?framing=raw", "visca+tcp"]


def bench_with(kind, *quirks, model="srg-300h", **options):
    head = VirtualHead(MODELS[model].profile, exact=True, quirks=parse_quirks(quirks))
    return Bench(kind, ViscaCamera(head), **options)


def sent(bench):
    return b"".join(exchange.data for exchange in bench.seen(Exchange) if exchange.direction == "tx")


def assert_steered(bench):
    assert bench.settle(TurnTo(20, 5))[:2] == pytest.approx((20, 5), abs=0.1)
    assert bench.next(Reading).pose[:2] == pytest.approx((20, 5), abs=0.1)
    bench.send(Drive(8, 0))
    bench.run(0.5)
    assert bench.settle(StopAll()).pan_deg > 21
    assert not bench.outages() and not bench.warnings()


@pytest.mark.parametrize(
    ("model_id", "scale"),
    [(model_id, 51.2) for model_id in ("618", "61C", "61A", "61B", "61F", "620", "621", "622", "51D", "516")]
    + [("605", 512), ("51F", 1000)],
)
def test_a_current_sony_is_recognised_with_its_scale(model_id, scale):
    quirks = f"model-id={model_id}", f"position-scale={scale}"
    assert_steered(bench_with("visca+udp", *quirks, model="brc-x400").ready())


@pytest.mark.parametrize(("scale", "guess"), [(178, 14.4), (1000, 512)])
def test_an_unknown_head_can_be_sent_anywhere_and_gets_only_speeds_that_it_has(scale, guess):
    bench = bench_with("visca", f"position-scale={scale}", model="evi-d100").ready()
    assert bench.profile.scale_guessed
    assert bench.settle(TurnTo(95 * scale / guess, 0)).pan_deg == pytest.approx(95, abs=0.1)
    assert bench.settle(Drive(0, 99)).tilt_deg == 25 and len(bench.warnings()) == 1


@pytest.mark.parametrize("kind", ["visca", "visca+udp?profile=srg-300h"])
@pytest.mark.parametrize(("quirks", "lowest_deg"), [((), -20), (("image-flip",), -90)])
def test_a_flipped_head_looks_down_as_far_as_it_can(kind, quirks, lowest_deg):
    bench = bench_with(kind, *quirks).ready()
    assert bench.profile.tilt.min_deg == lowest_deg
    assert bench.settle(TurnTo(0, -90)).tilt_deg == pytest.approx(lowest_deg)


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.parametrize("quirk", ["wrong-sender", "socket-in-answers", "clear-resets-flip"])
def test_odd_replies_and_a_harmful_clear_do_not_hinder_steering(kind, quirk):
    assert_steered(bench_with(kind, quirk).ready())


@pytest.mark.parametrize("seed", range(3))
def test_a_camera_that_repeats_one_sequence_number_is_steered(seed):
    bench = bench_with("visca+udp", "stuck-sequence", seed=seed, jitter_s=0.01).ready(1)
    assert_steered(bench)
    errors = [reading.pan_deg - bench.head.pose(reading.t_ns).pan_deg for reading in bench.seen(Reading)]
    assert len(errors) > 30 and max(map(abs, errors)) < 2


@pytest.mark.parametrize(
    ("model", "command"),
    [("ptzoptics-20x", "81 0A 11 54 03 FF")]
    + [(model, "81 01 7E 04 3A 00 FF") for model in ("srg-a40", "srg-a12", "ilme-fr7", "brc-am7")],
)
def test_the_cameras_own_tracking_is_switched_off(model, command):
    bench = bench_with("visca+udp", "own-tracking", model=model).ready()
    bench.run(2)
    assert bytes.fromhex(command) in sent(bench) and not bench.moving()


@pytest.mark.parametrize("kind", ["visca", *NETWORKS])
@pytest.mark.parametrize("after_s", [0.05, 0.5])
@pytest.mark.parametrize("stops", [False, True], ids=["drive", "stop, then drive"])
def test_a_cancel_gets_its_pauses(kind, after_s, stops):
    bench = bench_with(kind, "slow-cancel").ready()
    bench.camera.faults.stubborn = True
    bench.run(0.5)
    bench.send(TurnTo(90, 0, speed=7))
    bench.run(after_s)
    if stops:
        bench.send(StopAll())
        bench.until(lambda: bench.link.stopped() and not bench.moving(), 0.6)
    bench.send(Drive(-7, 0))
    bench.until(lambda: bench.head.velocity(bench.now_ns)[0] < 0, 0.6)


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_silent_camera_may_have_visca_over_ip_off(kind):
    bench = bench_with(kind, "switched-off")
    bench.run(10)
    (outage,) = bench.outages()
    assert "VISCA over IP is on" in outage and "foveate doctor" in outage and not bench.seen(Ready)
