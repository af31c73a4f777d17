"""The virtual camera in real time, in a process of its own. Importing this package is cheap."""

from foveate.sim.live.process import VirtualCamera
from foveate.sim.live.protocol import Setup, SimulatorStatus

__all__ = ["Setup", "SimulatorStatus", "VirtualCamera"]
