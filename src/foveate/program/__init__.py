"""The program picture: what the audience sees, without overlay, and its way to a streaming server."""
