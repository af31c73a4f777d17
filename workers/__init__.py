"""One thin loop per process, around the library's plain objects."""
