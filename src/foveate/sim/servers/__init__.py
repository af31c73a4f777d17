"""Virtual cameras that speak real protocols."""
