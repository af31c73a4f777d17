"""What the protocols share whose commands are HTTP GET requests with a short text for an answer."""
