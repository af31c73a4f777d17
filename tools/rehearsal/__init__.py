"""Rehearsal: the real vision and control against the simulator, in virtual time, beside the usual laws."""
