"""A virtual Pelco-D head. It answers queries, and gives the four-byte general reply to everything else."""

from collections import deque

from foveate.ptz.drivers.pelco import codec, model
from foveate.ptz.drivers.pelco.codec import Body, Op
from foveate.ptz.link import NEVER
from foveate.ptz.motion import Drive, UsePreset, Zoom, ZoomTo
from foveate.sim.head import SPECIAL_PRESETS, VirtualHead
from foveate.sim.servers.device import Packet

PROCESSING_NS = round(model.PROCESSING_S * 1e9)
INBOX_FRAMES = 16


class PelcoCamera:
    def __init__(self, head: VirtualHead, address: int = 1) -> None:
        self.head, self.address = head, address
        self.lost_stops = 0
        """This many Stops are lost."""
        self.ignored: set[int] = set()
        """The commands that this head does not know."""
        self.handled: deque[Packet] = deque(maxlen=10_000)
        self._framer = codec.PelcoFramer()
        self._inbox: deque[Packet] = deque()
        self._zoom_speed = 2

    def receive(self, packet: Packet) -> None:
        for address, frame in self._framer.feed(packet.data):
            if address == self.address and len(self._inbox) < INBOX_FRAMES:
                self._inbox.append(Packet(packet.t_ns + PROCESSING_NS, frame, packet.peer))

    def advance(self, now_ns: int) -> list[Packet]:
        sent = []
        while self.wake_ns() <= now_ns:
            packet = self._inbox.popleft()
            body = codec.parse(packet.data)
            if body == codec.STOP and self.lost_stops:
                self.lost_stops -= 1
            elif body and body.command not in self.ignored:
                self.handled.append(packet)
                general = bytes([codec.SYNC, self.address, 0, packet.data[-1]])
                answer = self._handle(body, packet.t_ns)
                sent.append(packet._replace(data=codec.frame(self.address, answer) if answer else general))
        return sent

    def wake_ns(self) -> int:
        return self._inbox[0].t_ns if self._inbox else NEVER

    def _handle(self, body: Body, t_ns: int) -> Body | None:
        head, pose = self.head, self.head.reported_pose(t_ns)
        match body:
            case (Op.ASK_PAN, _):
                return Body(Op.PAN_IS, codec.to_units(pose.pan_deg))
            case (Op.ASK_TILT, _):
                return Body(Op.TILT_IS, codec.to_units(-pose.tilt_deg))
            case (Op.ASK_ZOOM, _):
                return Body(Op.ZOOM_IS, model.zoom_units(pose.zoom_position))
            case (Op.PAN_TO, units):
                head.go_to(t_ns, codec.to_degrees(units), None)
            case (Op.TILT_TO, units):
                head.go_to(t_ns, None, -codec.to_degrees(units))
            case (Op.ZOOM_TO, units):
                head.apply(ZoomTo(model.zoom_position(units)), t_ns)
            case (Op.ZOOM_SPEED, speed):
                self._zoom_speed = speed + 1
            case (Op.RECALL_PRESET, model.PAN_ZERO_PRESET):
                head.turn_to(t_ns, 0.0, None)
            case (Op.RECALL_PRESET, number) if head.quirks.special_presets and number in SPECIAL_PRESETS:
                head.apply(SPECIAL_PRESETS[number], t_ns)
            case (Op.STORE_PRESET | Op.RECALL_PRESET, number) if number < 256:
                head.apply(UsePreset(number, store=body.command == Op.STORE_PRESET), t_ns)
            case (Op.ERASE_PRESET, number):
                head.presets.pop(number, None)
            case (command, _) if not command % 2:
                pan, tilt, zoom = codec.steering(body)
                head.apply(Drive(pan, tilt), t_ns)
                head.apply(Zoom(zoom * self._zoom_speed), t_ns)
        return None
