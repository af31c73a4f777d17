"""What `foveate track` needs: tracking through a file, and the table and video that it writes."""
