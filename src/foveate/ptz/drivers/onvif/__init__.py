"""ONVIF. Only `soap` needs the extra, and it is imported on the thread that uses it."""
