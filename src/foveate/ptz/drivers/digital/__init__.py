"""The digital crop as a head."""
