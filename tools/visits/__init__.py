"""Visits on the command line."""
