"""Recordings of the bus: their format, writing and reading them, and the daemon's black box."""
