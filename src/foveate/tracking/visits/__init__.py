"""From one camera's tracks to visits, with their paths and pictures, and to the events of zones."""
