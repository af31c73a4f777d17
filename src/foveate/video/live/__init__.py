"""Live sources: network cameras and V4L2 devices, read without blocking and reconnected when they fail."""
