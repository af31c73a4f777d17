"""A virtual VISCA camera: one message in each video field, two sockets, ACK, completion and errors."""

import math
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from foveate.ptz.command_queue import Motors
from foveate.ptz.drivers.visca import codec, units
from foveate.ptz.drivers.visca.codec import ErrorCode
from foveate.ptz.drivers.visca.models import MODELS, SONY_VENDOR_IDS, ViscaModel
from foveate.ptz.link import NEVER
from foveate.sim.head import VirtualHead
from foveate.sim.servers.device import Packet
from foveate.sim.servers.visca_commands import ViscaCommand, interpret

FIELD_NS = 16_683_333
"""NTSC."""
INBOX_PACKETS = 16
"""What comes faster than the camera can handle is dropped beyond this."""
CANCEL_PAUSE_NS = 200_000_000
OWN_TRACKING_NS, OWN_TRACKING_DPS = 500_000_000, 15.0
"""A camera's own tracking turns it at this speed, the other way each time, this often."""
ASK_FOCUS, FOCUS_POSITION = bytes([9, 4, 0x48]), 0x1234
"""Its answer has the layout of a zoom position."""
FOUR_NIBBLE_SCALES = 190, 360
"""The most units a degree at which 170° of pan and 90° of tilt fit in four nibbles."""


@dataclass
class HeadFaults:
    """They may be changed at any time."""

    lost_stops: int = 0
    """This many pan/tilt Stops are lost."""
    full_buffer: int = 0
    """This many commands are refused as if both sockets were busy."""
    strict: bool = False
    """Speed 0 is refused, even on an idle axis."""
    stubborn: bool = False
    """Nothing but a cancel interrupts a position move."""
    never_completes: bool = False
    no_acks: bool = False
    unnumbered: bool = False
    """It answers to no address until it is given one, as after power-up."""


class _Job(NamedTuple):
    motors: Motors
    peer: Hashable
    began_ns: int


def _model_of(head: VirtualHead) -> ViscaModel:
    """The layout of the model that the head's profile names, unless its quirks say otherwise."""
    model, sheet = MODELS.get(head.profile.name, MODELS["evi-d30"]), head.data_sheet
    if scales := head.quirks.position_scale:
        pan, tilt = replace(sheet.pan, step_deg=1 / scales[0]), replace(sheet.tilt, step_deg=1 / scales[1])
        wide = scales[0] > FOUR_NIBBLE_SCALES[0] or scales[1] > FOUR_NIBBLE_SCALES[1]
        nibbles = (5, 5) if wide else (4, 4)
        profile, one_speed = replace(sheet, pan=pan, tilt=tilt), wide or model.one_goto_speed
        model = ViscaModel(profile, (), nibbles, one_goto_speed=one_speed, presets=100)
    return model if head.quirks.model_id is None else replace(model, model_ids=(head.quirks.model_id,))


class ViscaCamera:
    def __init__(
        self, head: VirtualHead, model: ViscaModel | None = None, address: int = 1, last: bool = True
    ) -> None:
        """Unless `model` is given, the head's profile names it. `last` is for the end of a daisy chain."""
        self.head, self.address, self._last = head, address, last
        self.model = model or _model_of(head)
        self.faults = HeadFaults()
        self.powered = True
        self.handled: deque[Packet] = deque(maxlen=10_000)
        """The latest packets, each with the time at which it was acted on."""
        self.refused: deque[bytes] = deque(maxlen=100)
        """The latest packets that were not legal."""
        self.stops_ns: deque[int] = deque(maxlen=1000)
        """When the latest pan/tilt Stops were acted on."""
        self._splitter = codec.PacketSplitter()
        self._inbox: deque[Packet] = deque()
        self._jobs: dict[int, _Job] = {}
        self._outbox: list[Packet] = []
        self._field_ns = 0
        """The last field in which anything happened."""
        self._tracking_ns = NEVER
        """When its own tracking next steers."""
        self.tracks = head.quirks.own_tracking
        self._turns_from_ns = 0

    def receive(self, packet: Packet) -> None:
        if self.head.quirks.switched_off:
            return
        if self.tracks and self._tracking_ns == NEVER:
            self._tracking_ns = packet.t_ns + OWN_TRACKING_NS
        for piece in self._splitter.cut(packet.data):
            if piece[0] in (0x80 | self.address, 0x80 | codec.BROADCAST) and len(self._inbox) < INBOX_PACKETS:
                self._inbox.append(packet._replace(data=piece))

    def advance(self, now_ns: int) -> list[Packet]:
        while (field_ns := self.wake_ns()) <= now_ns:
            self._field_ns = field_ns
            if field_ns >= self._tracking_ns:
                self._tracking_ns += OWN_TRACKING_NS
                self.head.drive(
                    field_ns, self.head.pan, (-1) ** (field_ns // OWN_TRACKING_NS % 2) * OWN_TRACKING_DPS
                )
            for socket, job in list(self._jobs.items()):
                if self._end_ns(job) <= field_ns:
                    self._reply(self._jobs.pop(socket).peer, 0x50 | socket)
            if self._inbox and self._inbox[0].t_ns <= field_ns:
                self._handle(self._inbox.popleft())
        sent, self._outbox = self._outbox, []
        return sent

    def wake_ns(self) -> int:
        next_ns = min(self._inbox[0].t_ns if self._inbox else NEVER, self._tracking_ns)
        for job in self._jobs.values():
            next_ns = min(next_ns, self._end_ns(job))
        return min(-(-max(next_ns, self._field_ns + 1) // FIELD_NS) * FIELD_NS, NEVER)

    def restart(self, t_ns: int) -> None:
        """Lose power for a moment: stop, forget the address, and say so."""
        self._stop_motors(Motors.ALL, t_ns)
        self._jobs.clear()
        self.faults.unnumbered = True
        self._outbox.append(Packet(t_ns, bytes([self.address + 8 << 4, 0x38, 0xFF])))

    def _end_ns(self, job: _Job) -> int:
        if self.faults.never_completes:
            return NEVER
        turn_s = max(self.head.pan.rest_s, self.head.tilt.rest_s) if Motors.TURN in job.motors else 0.0
        return math.ceil(max(turn_s, self.head.zoom.rest_s if Motors.ZOOM in job.motors else 0.0, 0.0) * 1e9)

    def _reply(self, peer: Hashable, *body: int) -> None:
        sender = 2 if self.head.quirks.wrong_sender else self.address
        self._outbox.append(Packet(self._field_ns, bytes([sender + 8 << 4, *body, 0xFF]), peer))

    def _handle(self, packet: Packet) -> None:
        body, peer = packet.data[1:-1], packet.peer
        stop = body[:3] + body[5:] == bytes([1, 6, 1, 3, 3])
        if packet.data[0] == 0x80 | codec.BROADCAST:
            self._broadcast(body, peer)
        elif self.faults.unnumbered:
            return
        elif stop and self.faults.lost_stops:
            self.faults.lost_stops -= 1
            return
        elif body == codec.IF_CLEAR:
            self._jobs.clear()
            self.head.backwards |= self.head.quirks.clear_resets_flip
            self._reply(peer, 0x50)
        elif body in (codec.cancel(1), codec.cancel(2)):
            self._cancel(body[0] & 0xF, peer)
        elif body == (
            self.model.tracking_off or (self.head.quirks.own_tracking and codec.PTZOPTICS_TRACKING_OFF)
        ):
            if self.tracks:
                self._stop_motors(Motors.TURN, self._field_ns)
            self.tracks, self._tracking_ns = False, NEVER
            self._execute(ViscaCommand(Motors.NONE), peer)
        elif answer := self._answer(body):
            self._reply(peer, 0x51 if self.head.quirks.socket_in_answers else 0x50, *answer)
        elif body in (codec.POWER_ON, codec.POWER_OFF):
            self.powered = True
            self._execute(ViscaCommand(Motors.NONE), peer)
            self.powered = body == codec.POWER_ON
        elif command := interpret(body, self.model, self.head, self.faults.strict):
            ignored = Motors.TURN in command.motors and not stop and self._field_ns < self._turns_from_ns
            self._execute(ViscaCommand(Motors.NONE) if ignored else command, peer)
        else:
            self.refused.append(packet.data)
            self._reply(peer, 0x60, ErrorCode.SYNTAX)
        if stop:
            self.stops_ns.append(self._field_ns)
        self.handled.append(packet._replace(t_ns=self._field_ns))

    def _cancel(self, socket: int, peer: Hashable) -> None:
        """A slow head confirms a cancel that comes too soon but goes on, and ignores the move after one."""
        if job := self._jobs.pop(socket, None):
            pause_ns = CANCEL_PAUSE_NS if self.head.quirks.slow_cancel and Motors.TURN in job.motors else 0
            if self._field_ns >= job.began_ns + pause_ns:
                self._stop_motors(job.motors, self._field_ns)
            self._turns_from_ns = max(self._turns_from_ns, self._field_ns + pause_ns)
        self._reply(peer, 0x60 | socket, ErrorCode.CANCELLED if job else ErrorCode.NO_SOCKET)

    def _broadcast(self, body: bytes, peer: Hashable) -> None:
        if body == codec.ADDRESS_SET:
            self.faults.unnumbered = False
            body = bytes([0x30, self.address + 1])
        elif body == codec.IF_CLEAR:
            self._jobs.clear()
        if self._last:
            self._outbox.append(Packet(self._field_ns, codec.packet(codec.BROADCAST, body), peer))

    def _answer(self, body: bytes) -> bytes | None:
        if body[:1] != b"\x09":
            return None
        model, pose = self.model, self.head.reported_pose(self._field_ns)
        if body == codec.ASK_POSITION:
            position = units.to_position(model, pose.pan_deg, pose.tilt_deg)
            return codec.position_nibbles(position)
        ids = (SONY_VENDOR_IDS[0], model.model_ids[0]) if model.model_ids else (0, 0)
        return {
            codec.ASK_ZOOM: codec.to_nibbles(round(pose.zoom_position * model.zoom_units)),
            codec.ASK_VERSION: ids[0].to_bytes(2) + ids[1].to_bytes(2) + bytes([1, 0, 2]),
            bytes([9, 4, 0]): bytes([2 if self.powered else 3]),
            ASK_FOCUS: codec.to_nibbles(FOCUS_POSITION),
            codec.ASK_FLIP: bytes([2 if self.head.quirks.image_flip else 3]),
            codec.ASK_TOP_SPEEDS: bytes(
                [len(model.profile.pan.speeds_dps), len(model.profile.tilt.speeds_dps)]
            ),
        }.get(body)

    def _execute(self, command: ViscaCommand, peer: Hashable) -> None:
        socket = next((socket for socket in (1, 2) if socket not in self._jobs), None)
        if socket is None or self.faults.full_buffer:
            self.faults.full_buffer = max(self.faults.full_buffer - 1, 0)
            self._reply(peer, 0x60, ErrorCode.BUFFER_FULL)
            return
        conflicts = [conflict for conflict, job in self._jobs.items() if job.motors & command.motors]
        if not self.powered or (conflicts and self.faults.stubborn):
            self._reply(peer, 0x60 | socket, ErrorCode.NOT_NOW)
            return
        if not self.faults.no_acks:
            self._reply(peer, 0x40 | socket)
        for conflict in conflicts:
            self._reply(self._jobs.pop(conflict).peer, 0x60 | conflict, ErrorCode.CANCELLED)
        command.run(self._field_ns)
        if command.takes_time:
            self._jobs[socket] = _Job(command.motors, peer, self._field_ns)
        else:
            self._reply(peer, 0x50 | socket)

    def _stop_motors(self, motors: Motors, t_ns: int) -> None:
        turning = (self.head.pan, self.head.tilt) if Motors.TURN in motors else ()
        for motor in (*turning, *([self.head.zoom] if Motors.ZOOM in motors else [])):
            self.head.drive(t_ns, motor, 0.0)
