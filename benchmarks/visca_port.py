"""The VISCA port's delay: from the `visca-over-ip` client's call until the motion leaves for the head."""

import math
import multiprocessing
import random
import socket
import tempfile
import time
from pathlib import Path

import numpy as np

from foveate.bus.messages import Command, Pose, Tracks, Wire
from foveate.ptz.drivers.visca import codec
from support.peers import visca_over_ip_client
from support.visca_ports import HOST, daemon_with_visca_ports

ROUNDS = 6
SPEEDS = 8, 12, 0
"""Far enough apart to be different codes on the head, since a repeated one is not sent."""
LOST_S = 0.3
"""A motion that has not left by then counts as lost. The client never repeats a command."""
FLOOD_HZ = 20_000
FLOODS = {
    "quiet": None,
    "garbage": lambda: random.randbytes(12),
    "inquiries": lambda: codec.packet(1, codec.ASK_POSITION),
    "focus inquiries": lambda: bytes.fromhex("81 09 04 48 FF"),
}


def flood(port, packet):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        while True:
            for _ in range(FLOOD_HZ // 100):
                sender.sendto(packet(), (HOST, port))
            time.sleep(0.01)


def delay_ms(daemon, client, camera, speed):
    """A serial head's motion leaves with its bytes, and the digital crop's with its command."""
    time.sleep(random.uniform(0, 0.1))
    since, called_ns = len(daemon.messages), time.monotonic_ns()
    client.pantilt(speed, 0)

    def is_it(message):
        if message.sender != camera or message.t_ns < called_ns:
            return False
        if isinstance(message, Command):
            return message.motion["kind"] == ("drive" if speed else "stop")
        return message.data[:4] == b"\x81\x01\x06\x01" and (message.data[6] != 3) == bool(speed)

    time.sleep(LOST_S)
    sent = daemon.seen(Wire if camera == "stage" else Command, is_it, since)
    return (sent[0].t_ns - called_ns) / 1e6 if sent else math.nan


def measure(daemon, camera, port):
    daemon.wait(Tracks, lambda tracks: tracks.sender == camera)
    client = visca_over_ip_client(port)
    if camera == "crop":  # At its widest it has no room to pan.
        client.zoom_to(0.5)
        daemon.next(Pose, lambda pose: pose.crop and pose.crop.w < 0.51)
    for name, packet in FLOODS.items():
        flooding = multiprocessing.get_context("fork").Process(target=flood, args=(port, packet), daemon=True)
        if packet:
            flooding.start()
        speeds = [speed * (-1) ** turn for turn in range(ROUNDS) for speed in SPEEDS]
        delays = np.reshape([delay_ms(daemon, client, camera, speed) for speed in speeds], (-1, 3))
        cells = "".join(f"{np.nanmedian(column):9.1f}{np.nanmax(column):7.1f}" for column in delays.T)
        print(f"{camera:7}{name:17}{cells}{np.isnan(delays).sum():6}", flush=True)
        if packet:
            flooding.kill()
    client.close_connection()


if __name__ == "__main__":
    print(f"{'Median and worst ms':24}{'first drive':>16}{'next speed':>16}{'stop':>16}{'lost':>6}")
    with tempfile.TemporaryDirectory() as folder, daemon_with_visca_ports(Path(folder)) as (daemon, _, ports):
        for camera, port in ports.items():
            measure(daemon, camera, port)
