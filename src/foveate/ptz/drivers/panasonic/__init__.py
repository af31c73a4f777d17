"""Panasonic's AW protocol, over HTTP."""
