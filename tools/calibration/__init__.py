"""What `foveate calibrate` adds to the procedure: real time, a guard on the head, and a report."""
