"""Geometry, estimation, target choice, and saccade and pursuit."""
