"""How a walker's head moves about their path. Importing this module is cheap."""

import math

from msgspec import Struct

from foveate.errors import UsageError


class Gait(Struct, frozen=True, kw_only=True):
    """Amplitudes of sine waves. Where a face is 3.5° tall, the defaults are 0.25°, 0.15° and 0.15°."""

    frequency_hz: float = 1.8
    """Steps a second."""
    bob_m: float = 0.01464
    """Up and down, at each step."""
    surge_m: float = 0.00878
    """Sideways as seen from the room's origin, at each step."""
    sway_m: float = 0.00878
    """Sideways too, at every second step."""

    def __post_init__(self) -> None:
        if not 0 < self.frequency_hz <= 10:
            raise UsageError(f"a gait needs over 0 and up to 10 steps a second, not {self.frequency_hz:g}")

    def offsets(self, t_s: float, phase: float) -> tuple[float, float, float]:
        """Metres sideways and up, and the legs' swing from -1 to 1. The head is lowest at a full stride."""
        stride = math.pi * self.frequency_hz * t_s + phase
        sideways_m = self.surge_m * math.sin(2 * stride) + self.sway_m * math.cos(stride)
        return sideways_m, self.bob_m * math.cos(2 * stride), math.sin(stride)


WALKING = Gait()
GLIDING = Gait(bob_m=0, surge_m=0, sway_m=0)
"""Only the legs move."""
