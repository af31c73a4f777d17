"""Colour models, mean shift, trackers, detectors and the set of tracks."""
