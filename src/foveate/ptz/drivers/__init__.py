"""One folder for each protocol. `foveate.ptz.registry` has the table of them."""
