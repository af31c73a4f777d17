"""Turning a scene and a pose into a video frame."""
