"""A streaming server that takes RTSP and RTMP, and a player of what it serves."""

from contextlib import closing, suppress

import av

from foveate.program.connection import PushConnection
from foveate.program.settings import ProgramSettings
from foveate.video.frame import Frame
from support.streams import RtspServer, free_port
from support.video import card
from support.waiting import wait_for

FRAME = Frame.from_bgr(card(0, 320, 180))


class StreamingServer(RtspServer):
    """mediamtx. It can be entered again, on the same ports."""

    def __init__(self, folder, **settings):
        self.rtmp_port = free_port()
        super().__init__(folder, rtmp=True, rtmpAddress=f"127.0.0.1:{self.rtmp_port}", **settings)

    def url(self, path, scheme="rtsp"):
        return f"{scheme}://127.0.0.1:{self.port if scheme == 'rtsp' else self.rtmp_port}/{path}"


def opened(url):
    """A stream, once it is there."""

    def attempt():
        options = {"rtsp_transport": "tcp", "probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
        with suppress(av.FFmpegError):
            return [av.open(url, options=options, timeout=30)]

    return wait_for(attempt, "the stream", 120)[0]


def push(url, frames=(FRAME,) * 3, **settings):
    with closing(PushConnection(ProgramSettings(url=url, **settings), FRAME, FRAME.size, 30)) as connected:
        for number, frame in enumerate(frames):
            connected.send(connected.picture(frame), number / 30)
