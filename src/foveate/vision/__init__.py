"""Face detectors and single-target trackers."""
