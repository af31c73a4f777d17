"""A picture and a clip of each visit: their files, caps and links, and the recording of clips."""
