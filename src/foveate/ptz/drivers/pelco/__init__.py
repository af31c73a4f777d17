"""Pelco-D, on a line that is wired one way or both."""
