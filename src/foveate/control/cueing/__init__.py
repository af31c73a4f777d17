"""A fixed camera cues a head: the geometry between the two, how it is fitted, and who is to be cued."""
