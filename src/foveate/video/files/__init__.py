"""Video files: reading them, and playing them in real time."""
