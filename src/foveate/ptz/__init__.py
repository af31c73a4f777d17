"""One driver per camera protocol. Codecs do no I/O."""
