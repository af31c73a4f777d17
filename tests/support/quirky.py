"""A walker followed by heads with the quirks of real cameras, each beside a healthy head on the same link."""

from contextlib import nullcontext
from functools import cache
from typing import NamedTuple

from foveate.bus.messages import Event
from foveate.calibration.procedure import calibrate
from foveate.control.settings import ControlSettings
from foveate.ptz.motion import StopAll
from foveate.sim.camera import SimulatedCamera
from foveate.sim.head import VirtualHead
from foveate.sim.optics import Aim, Optics
from foveate.sim.placement import Placement
from foveate.sim.quirks import parse_quirks
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario
from foveate.sim.servers.cameras import head_for, virtual_address
from foveate.tools.rehearsal.closed_loop import CAMERA, ClosedLoop
from foveate.tools.rehearsal.perception import NoisyGroundTruth
from support.soap_link import soap_link

CEILING, FLOOR = Placement(z_m=0.5, height_m=2.8), Placement(z_m=0.5, height_m=0.4)
"""The walker's face is as far below the one as it is above the other."""
CORNER = Placement(x_m=1.5, height_m=2.8)
"""From here the tilt has to follow too."""


class QuirkyHead(NamedTuple):
    kind: str
    quirks: str = ""
    model: str = ""
    """The VISCA model that the head is. The driver is not told."""
    calibrated: bool = False
    placement: Placement = Placement()
    password: str = ""
    """With one, ONVIF calls go through HTTP and SOAP to a camera whose password is `right`."""
    zoom_position: float = 0.0

    @property
    def healthy(self):
        return self._replace(quirks="", placement=FLOOR if self.placement == CEILING else self.placement)

    def rig(self, scene, seed, pose=(0, 0), **optics):
        sheet = head_for(
            virtual_address(f"visca?profile={self.model}" if self.model else self.kind)
        ).data_sheet
        head = VirtualHead(sheet, *pose, seed=seed, quirks=parse_quirks(self.quirks.split()))
        return Rig(
            scene, head=head, optics=Optics(placement=self.placement, **optics), seed=seed, url=self.kind
        )


def _sony(quirks, model="brc-x400", kind="visca+udp", **fields):
    return QuirkyHead(kind, quirks, model, **fields)


def _soap(quirks, password="right"):
    return QuirkyHead("onvif", quirks, password=password)


_FEW_CALLS = "lacks-calls=GetConfigurationOptions,GetNodes,Stop"
HEADS = {
    "Sony SRG-X120": _sony("model-id=0618 position-scale=51.2", "srg-x120"),
    "Sony BRC-AM7": _sony("model-id=051F position-scale=1000", "brc-am7"),
    "Sony on a ceiling": _sony("image-flip", placement=CEILING),
    "Sony with auto framing": _sony("own-tracking", "srg-a40"),
    "Sony that pauses for a cancel": _sony("slow-cancel"),
    "PTZOptics that tracks": _sony("own-tracking", "ptzoptics-20x", "visca+tcp"),
    "PTZOptics G3, as camera 2": _sony("wrong-sender", "ptzoptics-20x", "visca+tcp"),
    "A socket in answers": _sony("socket-in-answers", "ptzoptics-20x", "visca+udp?framing=raw"),
    "IF_Clear resets the flip": _sony("clear-resets-flip", "ptzoptics-20x"),
    "NewTek, one sequence number": _sony("stuck-sequence", "ptzoptics-20x"),
    "Hiseeu, deaf to Stop": QuirkyHead("onvif", "ignores-stop ignores-timeout"),
    "onvif_simple_server": QuirkyHead("onvif", "ignores-zero ignores-timeout", placement=CORNER),
    "Tapo, few calls": QuirkyHead("onvif", _FEW_CALLS),
    "Hikvision, with a login": _soap("locks-account"),
    "Tapo, garbled refusals": _soap(f"garbled-refusals {_FEW_CALLS}"),
    "Tapo that hangs up": _soap(f"hangs-up {_FEW_CALLS}"),
    "Xiongmai": _soap("bare-ampersands doubled-port broken-time"),
    "Panasonic that tracks": QuirkyHead("panasonic", "own-tracking"),
    "Panasonic, signs not as assumed": QuirkyHead(
        "panasonic", "reversed-pan reversed-tilt", placement=CORNER
    ),
    "Sony FR7, sign not as assumed": _sony("reversed-pan", "ilme-fr7"),
    "Insta360 Link 2": QuirkyHead("uvc", "wild-first-position position-step=1"),
    "UVC with 2° steps": QuirkyHead("uvc", "position-step=2"),
    "OBSBOT": QuirkyHead("uvc", "slow-left"),
    "Hikvision on Pelco-D": QuirkyHead("pelco-d", "special-presets"),
    "AVer PTC310": _sony("position-scale=178,200", "ptzoptics-20x", calibrated=True),
    "BirdDog P200": _sony("position-scale=9.5,13.1", "ptzoptics-20x", calibrated=True),
    "Unknown, five nibbles": _sony("position-scale=235.9", "ptzoptics-20x", calibrated=True),
    "Tapo C220": QuirkyHead("onvif", "reversed-pan", calibrated=True),
    "A made-up position": QuirkyHead("onvif", "frozen-position", calibrated=True),
    "Reolink C2 Pro": QuirkyHead("onvif", "one-speed", calibrated=True),
    "Reolink RLC-823S1": QuirkyHead("onvif", "ignores-goto", calibrated=True),
    "Slower when zoomed in": QuirkyHead("onvif", "slows-with-zoom", calibrated=True, zoom_position=0.3),
}
UNSTEERABLE = {
    "VISCA over IP switched off": _sony("switched-off"),
    "UVC, slow left, no positions": QuirkyHead("uvc", "slow-left speeds-only"),
    "Hikvision, wrong password": _soap("locks-account", "wrong"),
}


class WalkResult(NamedTuple):
    rms_deg: float
    events: list[Event]
    left_turning: bool

    @property
    def blames_operator(self):
        return any(event.event == "yielded" or "someone else" in event.reason for event in self.events)


@cache
def _calibration(head, seed):
    rig = head.rig(scenario("empty"), seed, width=320, height=180)
    return calibrate(rig.link, CAMERA, rig.look).calibration


@cache
def walk(head, seed=0, seconds=None):
    """The head starts a little above the walker, so that both axes turn. It is told to stop at the end."""
    scene = scenario("walk", seed)
    person = SimulatedCamera(scene, Optics(placement=head.placement)).truth(0, Aim())[0]
    rig = head.rig(scene, seed, (0, person.tilt_deg + 5, head.zoom_position))
    calibration = _calibration(head, seed) if head.calibrated else None
    zoom = rig.head.profile.magnification_at(head.zoom_position) if head.zoom_position else None
    settings = ControlSettings(style="tight", fixed_zoom=zoom)
    with soap_link(rig.head, head.password) if head.password else nullcontext(rig.link) as link:
        loop = ClosedLoop.following(rig, NoisyGroundTruth(seed), calibration, settings, link)
        loop.run(seconds or scene.seconds)
        link.send(CAMERA, StopAll())
        until_ns = rig.now_ns + 2 * 10**9
        while rig.now_ns < until_ns:
            link.poll(rig.now_ns)
            rig.wait(until_ns)
    events = [message for message in loop.messages if isinstance(message, Event)]
    return WalkResult(loop.rms_deg(), events, rig.head.moving(rig.now_ns))
