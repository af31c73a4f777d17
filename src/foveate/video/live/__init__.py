"""Cameras, as opposed to files: they arrive late, stall and go away, and nobody may wait for them."""
