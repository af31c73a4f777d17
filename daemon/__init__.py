"""The supervisor: it owns the config, the shared memory and the bus, and keeps the workers alive."""
