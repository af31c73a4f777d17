"""One camera's path from a frame and its detections to tracks and a target."""
