"""Runs a driver again on what `doctor --report` recorded."""

import errno

from msgspec.structs import replace

from foveate.ptz.address import parse_ptz
from foveate.ptz.transcript import CAMERA, RecordedLink
from foveate.ptz.transport.port import Port, byte_ns


class _ReplayPort(Port):
    def __init__(self, baud):
        self.byte_ns, self.poll = byte_ns(baud), None

    def open(self):
        if self.poll.error and not self.poll.opened:
            raise OSError(errno.EIO, "")
        return self.poll.opened

    def read(self, now_ns):
        if self.poll.error and not (self.poll.received or self.poll.sent):
            raise OSError(errno.EIO, "")
        return [bytes.fromhex(each) if isinstance(each, str) else each for each in self.poll.received]

    def write(self, message, now_ns):
        self.writes += 1
        if self.poll.error and self.writes > len(self.poll.sent):
            raise OSError(errno.EIO, "")

    def explain(self, error):
        return self.poll.error

    def filenos(self):
        return []

    def close(self):
        pass


def replay(transcript):
    """The driver's reports, and a new transcript, which equals the old one unless the driver has changed."""
    address = replace(parse_ptz(transcript.address), keeps_settings=transcript.keeps_settings)
    port, reports = _ReplayPort(address.baud), []
    link = RecordedLink(address, port)
    for port.poll in transcript.polls:
        port.writes = 0
        for motion, ticket in port.poll.motions:
            link.send(CAMERA, motion, ticket)
        reports += link.poll(port.poll.t_ns)
    link.close()
    return reports, link.transcript
