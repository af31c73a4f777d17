"""Behaviours. Each returns the motions that it wants, and sends nothing itself."""
