"""The pan, tilt and zoom controls of USB cameras, through V4L2."""
