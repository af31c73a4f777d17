"""The daemon's settings: their model, their file, and what is changed while running."""

from foveate.config.file import load, single_camera
from foveate.config.model import DEFAULT_CAMERA, Camera, Config

__all__ = ["DEFAULT_CAMERA", "Camera", "Config", "load", "single_camera"]
