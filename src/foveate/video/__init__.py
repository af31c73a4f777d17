"""Sources and frames."""
