"""Foveate detects and tracks faces, and steers a pan/tilt/zoom camera to follow one."""
