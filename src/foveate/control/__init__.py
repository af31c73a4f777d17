"""Steering a head: framing makes a subject, estimators update, and the arbiter picks a behaviour."""
