"""The virtual camera in real time, in a process of its own. Importing this package is cheap."""

from foveate.sim.live.process import VirtualCamera
from foveate.sim.live.protocol import Setup, Status

__all__ = ["Setup", "Status", "VirtualCamera"]
