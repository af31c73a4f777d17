"""Catching a virtual camera's head in mid-pan."""

import time

from foveate.bus import requests
from foveate.bus.client import ask, subscribe
from support.waiting import wait_for


def set_turning(camera):
    """Have the running daemon pan slowly towards the middle, for ten seconds. Returns once it turns."""
    next(subscribe("pose", timeout_s=60))
    ask(requests.Move(pan=-0.03 if camera.status().pan_deg > 0 else 0.03, seconds=10))
    wait_for(lambda: camera.status().moving, "the head to turn")
    return time.monotonic_ns()


def wait_for_pursuit(camera):
    """Returns when the controller has the head in a steady pan."""
    poses = subscribe("pose", timeout_s=60)
    wait_for(lambda: (pose := next(poses)).mode == "pursuit" and abs(pose.pan_dps) > 4, "a pursuit")
    assert camera.status().moving


def wait_for_stop(camera, since_ns, timeout_s=8):
    """When the first Stop since then arrived, once the head stands still."""

    def stopped():
        truth = camera.status()
        return not truth.moving and [t_ns for t_ns in truth.stops_ns if t_ns > since_ns]

    return wait_for(stopped, "a Stop", timeout_s)[0]
