"""Estimators of the head, the latency and the subject. They update, and command nothing."""
