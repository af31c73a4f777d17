"""Canon's XC protocol, over HTTP."""
