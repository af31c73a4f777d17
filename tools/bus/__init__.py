"""Watching a running daemon's bus."""
