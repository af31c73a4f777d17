"""Measuring a camera from its own picture, and keeping the result. Importing this package is cheap."""

from foveate.calibration.store import Calibration, load, path_of, read, save

__all__ = ["Calibration", "load", "path_of", "read", "save"]
