"""From frames to tracks, with no clock, socket or process. Daemon, `track` and rehearsal all run these."""
