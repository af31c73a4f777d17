"""When VISCA over UDP counts a head as out of reach."""

import pytest

from foveate.ptz.drivers.visca import codec
from foveate.ptz.link import Reading
from foveate.ptz.motion import Drive
from foveate.sim.head import VirtualHead
from foveate.sim.servers.visca import ViscaCamera
from support.heads import Bench


class DeafCamera(ViscaCamera):
    """It misses the messages that contain `missed`."""

    missed = None

    def receive(self, packet):
        if self.missed is None or self.missed not in packet.data:
            super().receive(packet)


def drive(bench, seconds):
    for tenth in range(round(seconds * 10)):
        bench.send(Drive((-2, 2)[tenth % 2], 0))
        bench.run(0.1)


@pytest.fixture(params=["visca+udp", "visca+udp?framing=raw"])
def bench(request):
    return Bench(request.param, DeafCamera(VirtualHead())).ready()


def test_a_head_that_answers_without_its_position_is_steered_on_but_not_for_long(bench):
    bench.camera.missed = codec.ASK_POSITION
    drive(bench, 2.5)
    assert not bench.outages()
    drive(bench, 1)
    bench.run(0.5)
    assert "no longer tells its position" in bench.outages()[0] and not bench.moving()


def test_a_silent_head_is_out_of_reach_after_a_second(bench):
    bench.camera.missed = b""
    drive(bench, 1.3)
    assert "does not answer" in bench.outages()[0]


@pytest.mark.parametrize("delay_s", [0, 0.03, 0.1])
def test_a_reading_without_a_sequence_number_is_dated_by_its_own_inquiry(delay_s):
    bench = Bench("visca+udp?framing=raw", delay_s=delay_s).ready(10)
    bench.send(Drive(6, 0))
    bench.run(3)
    errors = [reading.pan_deg - bench.head.pose(reading.t_ns).pan_deg for reading in bench.seen(Reading)]
    assert len(errors) > 20 and max(map(abs, errors)) < 0.3
