"""Scores trackers on labelled video, the way the OTB benchmark does."""
