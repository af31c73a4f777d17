"""The work behind `foveate model`."""
