"""Topics, messages, sockets, the frame ring and the client."""
