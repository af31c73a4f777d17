"""From a recording to one page: its incidents, what led up to each, and plots."""
