"""Alerts: which visits are reported, and the webhooks that they are posted to."""
