"""The drawings: the room, its people and the things that they pass behind. All lengths are metres."""
