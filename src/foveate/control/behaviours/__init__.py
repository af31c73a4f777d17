"""Behaviours. Each returns the motion that it wants, and sends nothing itself."""
