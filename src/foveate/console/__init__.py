"""The operator's web console, its HTTP API, and the metrics."""
