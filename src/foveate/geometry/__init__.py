"""Boxes, views, pose histories and zones. This package depends on no other part of Foveate."""
