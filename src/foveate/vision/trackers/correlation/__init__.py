"""The default trackers: mean shift on a correlation filter's response, fused with a colour likelihood."""
