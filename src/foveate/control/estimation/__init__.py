"""Estimators of the head, the latency and the target. They update, and command nothing."""
