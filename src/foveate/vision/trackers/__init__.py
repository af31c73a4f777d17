"""Trackers of a single target."""
